#include "made_up.hpp"

#include <sluice/trace.hpp>

#include <support/testing.hpp>

#include <cmath>

namespace report_test {

using namespace made_up;
using sluice::bottleneck, sluice::trace_report, support::mentions;
using sluice::detail::access_mode;
using sluice::detail::traces::make_report;

trace_report report_on(const std::vector<stage>& stages, const shape& how = {}) {
    return make_report(simulate(stages, how));
}

std::vector<stage> with_host_step(const stage& added, bool in_front) {
    std::vector<stage> stages = three_stages(1 * ms, 1 * ms, 1 * ms);
    stages.insert(in_front ? stages.begin() : stages.end(), added);
    return stages;
}

TEST(Report, AddsUpLanesRatesAndOverlap) {
    std::vector<stage> stages = three_stages(1 * ms, 2 * ms, 0.5 * ms);
    for (stage& each : stages) each.issuing = 0;
    const trace_report report = report_on(stages, {.chunks = 10});
    EXPECT_EQ(report.chunks, 10U);
    EXPECT_NEAR(report.seconds, 21.5 * ms, 1e-9);
    EXPECT_NEAR(report.work_seconds, 35 * ms, 1e-9);
    EXPECT_NEAR(report.best_seconds, 20 * ms, 1e-9);
    EXPECT_NEAR(report.upload_bytes_per_second, 1e9, 1);
    EXPECT_NEAR(report.download_bytes_per_second, 2e9, 1);
    ASSERT_EQ(report.lanes.size(), 3U);
    EXPECT_EQ(report.lanes[2].name, "down");
    EXPECT_NEAR(report.lanes[2].busy_seconds, 5 * ms, 1e-9);
}

TEST(Report, CountsOverlappingStepsOfALaneOnce) {
    const trace_report report =
        report_on({{"work", activity::kernel, 1 * ms, 2, 1, 0}}, {.chunks = 10});
    EXPECT_NEAR(report.lanes[0].busy_seconds, 5 * ms, 1e-9);
    EXPECT_NEAR(report.best_seconds, 5 * ms, 1e-9);
}

TEST(Report, PrintsATimeline) {
    std::vector<stage> stages = three_stages(2 * ms, 4 * ms, 2 * ms);
    for (stage& each : stages) each.issuing = 0;
    timeline run = simulate(stages, {.chunks = 2, .depth = 1});
    run.title = "demo";
    // Times that a double holds exactly, so that no step spills into the next column.
    for (auto& each : run.records)
        for (double* time : {&each.start, &each.end}) *time = std::round(*time / ms) / 1024;
    const std::string text = sluice::detail::traces::terminal_report(run);
    EXPECT_TRUE(mentions(text, R"(demo: 2 chunks in 15.6 ms
up       |########                        ########                        |  25% busy
work     |        ################                ################        |  50% busy
down     |                        ########                        ########|  25% busy
Link     512 MB/s in and 512 MB/s out, while copying
Overlap  1.00x of a possible 2.00x (15.6 ms of work, which could fit in 7.81 ms)
Verdict  )"));
}

TEST(Verdict, TheLinkInEitherDirection) {
    const trace_report up = report_on(three_stages(1 * ms, 0.2 * ms, 0.5 * ms));
    const trace_report down = report_on(three_stages(0.5 * ms, 0.2 * ms, 1 * ms));
    EXPECT_EQ(up.verdict, bottleneck::link);
    EXPECT_TRUE(mentions(up.finding, "uploads run for 99% of the time, at 1.00 GB/s"));
    EXPECT_EQ(down.verdict, bottleneck::link);
    EXPECT_TRUE(mentions(down.finding, "downloads"));
}

TEST(Verdict, TheHeaviestKernel) {
    std::vector<stage> stages = three_stages(1 * ms, 0.5 * ms, 1 * ms);
    stages.insert(stages.begin() + 2, {"heavy", activity::kernel, 3 * ms});
    const trace_report report = report_on(stages);
    EXPECT_EQ(report.verdict, bottleneck::kernel);
    EXPECT_TRUE(mentions(report.finding, "'heavy'"));
}

TEST(Verdict, StagingOnlyWhenItsThreadsAreTheLimit) {
    const stage wide{"stage_in", activity::staging, 2 * ms, 1, 4};
    EXPECT_EQ(report_on(with_host_step(wide, true)).verdict, bottleneck::staging);
    // Always at work, but on two threads of four, and ahead of the link.
    const stage ample{"stage_in", activity::staging, 1.9 * ms, 2};
    EXPECT_EQ(report_on(with_host_step(ample, true), {.depth = 8}).verdict, bottleneck::link);
}

TEST(Verdict, StagingThatCannotUseAllItsThreads) {
    const stage narrow{"stage_in", activity::staging, 3 * ms};
    const trace_report report = report_on(with_host_step(narrow, true), {.host_threads = 16});
    EXPECT_EQ(report.verdict, bottleneck::staging);
    EXPECT_TRUE(mentions(report.finding, "on 1.0 of 16 threads"));
}

TEST(Verdict, AHostStageWhetherSerialOrParallel) {
    for (const int at_once : {1, 4}) {
        const stage parse{"parse", activity::host_stage, 2 * at_once * ms, at_once};
        const trace_report report = report_on(with_host_step(parse, false), {.depth = 8});
        EXPECT_EQ(report.verdict, bottleneck::host_stage);
        EXPECT_TRUE(mentions(report.finding, "'parse'"));
    }
}

TEST(Verdict, ASourceOrASink) {
    EXPECT_EQ(report_on(with_host_step({"read", activity::source, 2 * ms}, true)).verdict,
              bottleneck::source);
    EXPECT_EQ(report_on(with_host_step({"write", activity::sink, 2 * ms}, false)).verdict,
              bottleneck::sink);
}

TEST(Verdict, TooSmallChunks) {
    const trace_report report = report_on(three_stages(2 * us, 2 * us, 2 * us), {.chunks = 999});
    EXPECT_EQ(report.verdict, bottleneck::small_chunks);
    EXPECT_TRUE(mentions(report.advice, "Raise options.chunk_items"));
}

TEST(Verdict, TooFewChunksUnlessOneStepIsNearlyAll) {
    for (const std::size_t chunks : {1, 2, 4})
        EXPECT_EQ(report_on(three_stages(9 * ms, 9 * ms, 9 * ms), {.chunks = chunks}).verdict,
                  bottleneck::few_chunks);
    EXPECT_EQ(report_on(three_stages(1 * ms, 50 * ms, 1 * ms), {.chunks = 1}).verdict,
              bottleneck::kernel);
}

TEST(Verdict, AdvisesMoreChunksOnlyWhereTheyWouldStayLargeEnough) {
    const auto advice = [](double seconds) {
        return report_on(three_stages(seconds, seconds, seconds), {.chunks = 4}).advice;
    };
    EXPECT_TRUE(mentions(advice(1 * ms), "Lower options.chunk_items"));
    EXPECT_TRUE(mentions(advice(30 * us), "too short to cut finer"));
}

TEST(Verdict, ABodyThatSynchronisesOrWorksOnTheHost) {
    std::vector<stage> syncing = three_stages(1 * ms, 1 * ms, 1 * ms);
    syncing[1].syncs_stream = true;
    std::vector<stage> working = three_stages(0.1 * ms, 0.1 * ms, 0.1 * ms);
    working[1].issuing = 2 * ms;
    for (const std::vector<stage>& stages : {syncing, working}) {
        const trace_report report = report_on(stages);
        EXPECT_EQ(report.verdict, bottleneck::blocking_body);
        EXPECT_TRUE(mentions(report.finding, "'work'"));
    }
}

TEST(Verdict, NotABodyWhoseStreamIsFarBehindIt) {
    std::vector<stage> stages = three_stages(0.1 * ms, 1 * ms, 0.1 * ms);
    stages[1].issuing = 0.7 * ms;
    EXPECT_EQ(report_on(stages).verdict, bottleneck::kernel);
}

TEST(Verdict, WaitsWhenStepsTakeTurns) {
    const trace_report report = report_on(three_stages(1 * ms, 1 * ms, 1 * ms), {.depth = 1});
    EXPECT_EQ(report.verdict, bottleneck::waits);
    EXPECT_TRUE(mentions(report.advice, "options.depth"));
}

TEST(Verdict, IdleWhenChunksArriveSlowlyHoweverSmall) {
    for (const double seconds : {2 * us, 200 * us})
        EXPECT_EQ(report_on(three_stages(seconds, seconds, seconds), {.arrival = 5 * ms}).verdict,
                  bottleneck::idle);
}

TEST(Report, MeasuresAGraphAgainstItsLongestChain) {
    // Three kernels one after another, of which only the last needs the first.
    timeline run = simulate({{"a", activity::kernel, 1 * ms, 1, 1, 0},
                             {"b", activity::kernel, 2 * ms, 1, 1, 0},
                             {"c", activity::kernel, 3 * ms, 1, 1, 0}},
                            {.chunks = 1});
    sluice::detail::plan& schedule = run.names.schedule;
    schedule.repeats = false;
    const int buffer = schedule.buffers.size();
    schedule.buffers.push_back(sluice::detail::sharing::per_slot);
    schedule.steps[0].accesses.push_back({buffer, access_mode::write});
    schedule.steps[2].accesses.push_back({buffer, access_mode::read});
    const trace_report report = make_report(run);
    EXPECT_NEAR(report.work_seconds, 6 * ms, 1e-9);
    EXPECT_NEAR(report.best_seconds, 4 * ms, 1e-9);
}

} // namespace report_test
