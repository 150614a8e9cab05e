#include "workloads.hpp"

#include <span>
#include <stdexcept>

namespace recording_test {

using namespace workloads;
using sluice::trace_step, sluice::traced;

constexpr sluice::options small{.chunk_items = chunk_items};

/// The rounding of an event's time, and the drift of a device's clock over a test.
constexpr double slack = 1e-4;

TEST(Trace, HasEveryStepByLaneAndChunk) {
    const support::delays delays(3);
    data work(9);
    pipeline doubler = doubling().build(small);
    sluice::trace trace;
    work.run(doubler, traced(trace));
    EXPECT_TRUE(work.is_times(2));

    const std::vector<trace_step> in = steps_named(trace, "copy_in numbers");
    const std::vector<trace_step> stage = steps_named(trace, "stage numbers -> doubled");
    const std::vector<trace_step> out = steps_named(trace, "copy_out doubled");
    ASSERT_EQ(trace.steps().size(), 27U);
    ASSERT_EQ(in.size(), 9U);
    ASSERT_EQ(stage.size(), 9U);
    ASSERT_EQ(out.size(), 9U);
    for (std::size_t i = 0; i < 9; ++i) {
        EXPECT_EQ(stage[i].chunk, i);
        EXPECT_EQ(in[i].lane + " " + stage[i].lane + " " + out[i].lane, "upload compute download");
        EXPECT_EQ(in[i].bytes, chunk_items * sizeof(int));
        EXPECT_EQ(out[i].bytes, chunk_items * sizeof(int));
        EXPECT_LE(in[i].end_seconds, stage[i].start_seconds + slack);
        EXPECT_LE(stage[i].end_seconds, out[i].start_seconds + slack);
    }
    EXPECT_EQ(trace.steps()[0].start_seconds, 0);
    EXPECT_EQ(trace.report().chunks, 9U);
}

TEST(Trace, TimesTheDevicesWorkWithinTheWallClock) {
    data work(3);
    pipeline slow = doubling([](sluice::chunk c, device_span<const int>,
                                device_span<int>) { support::stall(c.stream, 5e-3); },
                             "slow")
                        .build({.streams = 1, .chunk_items = chunk_items});
    sluice::trace trace;
    const double start = sluice::detail::now();
    work.run(slow, traced(trace));
    const double wall = sluice::detail::now() - start;
    ASSERT_EQ(steps_named(trace, "slow").size(), 3U);
    for (const trace_step& each : steps_named(trace, "slow"))
        EXPECT_GE(each.end_seconds - each.start_seconds, 5e-3 - slack);
    EXPECT_GE(trace.report().seconds, 15e-3 - slack);
    EXPECT_LE(trace.report().seconds, wall);
}

/// Runs from a source to a sink, and expects no step to start before the one that feeds it ends.
void expect_one_clock(std::size_t chunks, double pause) {
    std::size_t left = chunks;
    pipeline doubler = doubling().build(small);
    sluice::trace trace;
    doubler.run(sluice::from<numbers>([&](std::span<int> room) -> std::size_t {
                    if (left == 0) return 0;
                    --left;
                    sluice::detail::sleep_for(pause);
                    std::fill(room.begin(), room.end(), 1);
                    return room.size();
                }),
                sluice::to<doubled>([](std::span<const int>) {}), traced(trace));

    const double error = 2 * trace.report().clock_error_seconds + slack;
    const std::vector<trace_step> read = steps_named(trace, "read numbers");
    const std::vector<trace_step> in = steps_named(trace, "copy_in numbers");
    const std::vector<trace_step> out = steps_named(trace, "copy_out doubled");
    const std::vector<trace_step> written = steps_named(trace, "write doubled");
    ASSERT_EQ(written.size(), chunks);
    EXPECT_EQ(trace.report().chunks, chunks);
    for (std::size_t i = 0; i < chunks; ++i) {
        EXPECT_EQ(read[i].device, -1);
        EXPECT_EQ(in[i].device, sluice::current_device());
        EXPECT_GE(read[i].end_seconds - read[i].start_seconds, pause);
        EXPECT_LE(read[i].end_seconds, in[i].start_seconds + error);
        EXPECT_LE(out[i].end_seconds, written[i].start_seconds + error);
    }
}

TEST(Trace, PutsHostAndDeviceStepsOnOneClock) { expect_one_clock(10, 1e-3); }

TEST(Trace, KeepsThemOnOneClockThroughALongRun) { expect_one_clock(8, 80e-3); }

TEST(Trace, ShowsTheStagingOfPageableMemory) {
    const std::vector<int> input = support::noise<int>(5 * chunk_items);
    std::vector<int> output(input.size());
    sluice::trace trace;
    doubling().build(small).run(sluice::from<numbers>(input), sluice::to<doubled>(output),
                                traced(trace));
    std::string lanes;
    for (const sluice::lane_report& lane : trace.report().lanes) lanes += lane.name + ";";
    EXPECT_EQ(lanes, "staging in;upload;compute;download;staging out;");
    EXPECT_EQ(steps_named(trace, "stage_out doubled").size(), 5U);
}

TEST(Trace, KeepsOnlyTheLatestSteps) {
    data work(40);
    pipeline doubler = doubling().build(small);
    sluice::trace trace({.max_steps = 15});
    work.run(doubler, traced(trace));
    EXPECT_EQ(trace.steps().size(), 15U);
    for (const trace_step& each : trace.steps()) EXPECT_GE(each.chunk, 35U);
    EXPECT_EQ(trace.report().dropped_steps, 105U);
    EXPECT_TRUE(support::mentions(sluice::to_text(trace), "105 steps not kept"));
}

TEST(Trace, CoversALiveFeedUntilItsLastResultIsTaken) {
    const std::vector<int> packet(chunk_items, 1);
    const auto ignore = [](std::span<const int>) {};
    pipeline doubler = doubling().build(small);
    sluice::trace trace;
    auto feed = doubler.start_feed<numbers, doubled>(traced(trace));
    for (int i = 0; i < 20; ++i) {
        feed.push(packet);
        feed.flush();
        EXPECT_TRUE(feed.take(ignore));
    }
    EXPECT_ERROR("its run has not ended", trace.steps());
    feed.close();
    EXPECT_FALSE(feed.take(ignore));
    EXPECT_EQ(trace.report().chunks, 20U);
    EXPECT_EQ(steps_named(trace, "write doubled").size(), 20U);
}

TEST(Trace, HoldsTheLatestRunAlone) {
    pipeline doubler = doubling().build(small);
    sluice::trace trace;
    data(7).run(doubler, traced(trace));
    data(2).run(doubler, traced(trace));
    data(5).run(doubler);
    EXPECT_EQ(trace.steps().size(), 6U);
    EXPECT_EQ(trace.report().dropped_steps, 0U);
}

TEST(Trace, IsEmptyBeforeARunAndAfterOneWithoutItems) {
    sluice::trace trace;
    pipeline doubler = doubling().build(small);
    for (int round = 0; round < 2; ++round) {
        EXPECT_TRUE(trace.steps().empty());
        EXPECT_EQ(trace.report().verdict, sluice::bottleneck::idle);
        EXPECT_TRUE(support::mentions(sluice::to_text(trace), "Nothing was recorded"));
        data(0).run(doubler, traced(trace));
    }
}

TEST(Trace, KeepsWhatRanBeforeABodyThrewAndServesAgain) {
    data work(6);
    bool throws = true;
    pipeline flaky = doubling(
                         [&](sluice::chunk c, device_span<const int> in, device_span<int> out) {
                             if (throws && c.index == 4) throw std::runtime_error("no");
                             twice(c, in, out);
                         },
                         "flaky")
                         .build(small);
    sluice::trace trace;
    EXPECT_ERROR("flaky, chunk 4", work.run(flaky, traced(trace)));
    EXPECT_EQ(steps_named(trace, "flaky").size(), 4U);
    throws = false;
    work.run(flaky, traced(trace));
    EXPECT_EQ(steps_named(trace, "flaky").size(), 6U);
}

TEST(Trace, RefusesToBeReadOrSharedDuringItsRun) {
    data outer(2);
    data inner(1);
    sluice::trace trace;
    pipeline other = doubling().build(small);
    pipeline nosy = doubling([&](sluice::chunk c, device_span<const int> in, device_span<int> out) {
                        EXPECT_ERROR("its run has not ended", trace.report());
                        EXPECT_ERROR("another run is using", inner.run(other, traced(trace)));
                        twice(c, in, out);
                    }).build(small);
    outer.run(nosy, traced(trace));
    EXPECT_EQ(trace.steps().size(), 6U);
}

TEST(Trace, FollowsAnAsynchronousRunThroughAMove) {
    data work(4);
    pipeline doubler = doubling().build(small);
    sluice::trace first;
    auto pending = doubler.run_async(sluice::from<numbers>(work.input),
                                     sluice::to<doubled>(work.output), traced(first));
    const sluice::trace second = std::move(first);
    pending.wait();
    EXPECT_EQ(second.steps().size(), 12U);
    EXPECT_ERROR("moved from", traced(first)); // NOLINT(bugprone-use-after-move)
}

} // namespace recording_test
