// The loop and the task graph: traced, printed and shaken.

#include "workloads.hpp"

#include <sluice/dag.hpp>
#include <sluice/loop.hpp>

namespace front_ends_test {

using namespace workloads;
using sluice::trace_step, support::mentions;

using counter = sluice::loop<int, int>;

counter doubling_loop() {
    return counter({.feedback = 1, .output = 1},
                   {.compute =
                        [](const counter::step& s) {
                            for (int* const to : {s.next.data(), s.output.data()})
                                sluice::for_each(s.stream, 1,
                                                 add{s.previous.data(), s.previous.data(), to});
                        },
                    .commit = [](std::size_t, sluice::pinned_span<const int>) { return true; }});
}

TEST(TracedLoop, HasEachStepOnTheDeviceAndOnTheHost) {
    counter loop = doubling_loop();
    std::vector<int> value{1};
    sluice::trace trace;
    loop.run(value, 10, sluice::traced(trace));
    EXPECT_EQ(value[0], 1024);

    const std::vector<trace_step> downloads = steps_named(trace, "download");
    const std::vector<trace_step> commits = steps_named(trace, "commit");
    ASSERT_EQ(steps_named(trace, "compute").size(), 10U);
    ASSERT_EQ(commits.size(), 10U);
    const double error = trace.report().clock_error_seconds + 1e-4;
    for (std::size_t i = 0; i < 10; ++i) {
        EXPECT_EQ(downloads[i].bytes, sizeof(int));
        EXPECT_LE(downloads[i].end_seconds, commits[i].start_seconds + error);
    }
    EXPECT_TRUE(mentions(sluice::to_text(trace), "10 steps in"));
}

TEST(PrintedLoop, SaysWhatCommitWaitsFor) {
    const std::string text = sluice::to_text(doubling_loop().describe());
    EXPECT_TRUE(mentions(text, "for each step"));
    EXPECT_TRUE(mentions(text, "(download), to protect pinned output"));
}

/// An upload, two kernels that read it, and a host task after a download.
struct fork_graph {
    sluice::pinned_buffer<int> input = support::pinned_copy(std::vector<int>{21});
    sluice::pinned_buffer<int> result{1};
    sluice::device_buffer<int> shared{1}, left{1}, right{1};
    int seen = 0;
    sluice::task_graph tasks;

    fork_graph() {
        tasks.input(input);
        tasks.name("shared", shared);
        tasks.copy("load", input, shared);
        for (auto* side : {&left, &right})
            tasks
                .kernel(side == &left ? "left" : "right",
                        [this, side](sluice::task_launch launch) {
                            sluice::for_each(launch.stream, 1,
                                             add{shared.data(), shared.data(), side->data()});
                        })
                .reads(shared)
                .writes(*side);
        tasks.copy("store", left, result);
        tasks.host("look", [this] { seen = result[0]; }).reads(result);
    }
};

TEST(TracedGraph, HasEachTaskAlsoWhereItWouldBeReplayed) {
    for (const bool replay : {false, true}) {
        fork_graph graph;
        auto schedule = graph.tasks.build({.replay = replay});
        sluice::trace trace;
        schedule.run(sluice::traced(trace));
        EXPECT_EQ(graph.seen, 42);

        ASSERT_EQ(trace.steps().size(), 5U);
        const trace_step load = steps_named(trace, "load").at(0);
        const trace_step right = steps_named(trace, "right").at(0);
        EXPECT_EQ(load.bytes, sizeof(int));
        EXPECT_LE(load.end_seconds, right.start_seconds + 1e-4);
        EXPECT_NE(steps_named(trace, "left").at(0).lane, right.lane);
        EXPECT_TRUE(mentions(sluice::to_text(trace), "5 steps in"));
    }
}

TEST(TracedGraph, CanBeReadWhenItsPartitionIsGone) {
    sluice::trace trace;
    try {
        const auto sides = sluice::sm_partition::split(7);
        fork_graph graph;
        graph.tasks.build({.partition = &sides.first}).run(sluice::traced(trace));
    } catch (const sluice::error& refusal) {
        if (refusal.code() != sluice::detail::status_code::not_supported) throw;
        GTEST_SKIP() << refusal.what();
    }
    EXPECT_EQ(trace.steps().size(), 5U);
}

TEST(PrintedGraph, SaysWhatTheForkWaitsFor) {
    const fork_graph graph;
    const std::string text = sluice::to_text(graph.tasks.describe());
    EXPECT_TRUE(mentions(text, "5 steps on 2 lanes, for each run"));
    EXPECT_TRUE(mentions(text, "waits for 1 (load), to protect shared"));
}

TEST(ShakenGraph, ExposesAnUndeclaredReadOfAnotherStreamsResult) {
    const sluice::pinned_buffer<int> input = support::pinned_copy(std::vector<int>{1});
    sluice::pinned_buffer<int> between(1), output(1);
    const auto doubling_task = [](const int* in, int* out) {
        return [=](sluice::task_launch launch) {
            sluice::for_each(launch.stream, 1, add{in, in, out});
        };
    };
    sluice::task_graph tasks;
    tasks.input(input);
    tasks.kernel("writer", doubling_task(input.data(), between.data()))
        .reads(input)
        .writes(between);
    tasks.kernel("reader", doubling_task(between.data(), output.data())).writes(output);

    for (std::uint32_t seed = 1; seed <= 4; ++seed) {
        auto schedule = tasks.build({.debug = {.shake_seed = seed}});
        // Two runs would do, but a busy machine may delay the host more than shaking does.
        bool exposed = false;
        for (int round = 0; round < 400 && !exposed; ++round) {
            schedule.run();
            exposed = output[0] != 4;
        }
        EXPECT_TRUE(exposed) << "seed " << seed;
    }
}

} // namespace front_ends_test
