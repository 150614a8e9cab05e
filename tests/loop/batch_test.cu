#include <loop/step_log.hpp>
#include <loop/toy_decoder.hpp>

namespace batch_test {

using loop_support::toy_decoder;
using loop_support::words;
using sluice::request_end;

TEST(BatchLoop, EndsRequestsByTokenByLengthAndByCancellation) {
    for (const bool split : {false, true}) {
        toy_decoder decoder({.rows = 3, .split = split});
        decoder.submit({.prompt = {1, 2, 3}, .max_tokens = 9, .stop_after = 4});
        decoder.submit({.prompt = {4}, .max_tokens = 6});
        decoder.submit({.prompt = {5, 6}, .max_tokens = 9});
        decoder.submit({.prompt = {7}, .max_tokens = 9});
        EXPECT_TRUE(decoder.batch.cancel(3));
        decoder.on_poll = [&](bool) {
            if (decoder.requests[2].tokens.size() == 2) decoder.batch.cancel(2);
            return false;
        };
        const sluice::loop_report report = decoder.batch.run();

        EXPECT_EQ(decoder.requests[0].why, request_end::stopped);
        EXPECT_EQ(decoder.requests[1].why, request_end::length);
        EXPECT_EQ(decoder.requests[2].why, request_end::cancelled);
        EXPECT_EQ(decoder.requests[3].why, request_end::cancelled);
        EXPECT_EQ(decoder.requests[3].admissions, 0);
        decoder.requests[2].stop_after = 2;
        decoder.requests[3].stop_after = 0;
        decoder.expect_all_complete();
        EXPECT_EQ(report.results, 12U);
        EXPECT_EQ(report.zombies, 2U);
        EXPECT_EQ(report.steps, 3U + 5U); // Prefills, and the longest request's decode steps.
        EXPECT_FALSE(decoder.batch.cancel(2));
        EXPECT_FALSE(decoder.batch.cancel(99));
    }
}

TEST(BatchLoop, APreemptedRequestWaitsForResumeAcrossRuns) {
    toy_decoder decoder({});
    decoder.submit({.prompt = {1, 2}, .max_tokens = 8});
    EXPECT_FALSE(decoder.batch.resume(0));
    decoder.on_poll = [&](bool) {
        if (decoder.requests[0].tokens.size() == 3) decoder.batch.preempt(0);
        return false;
    };
    decoder.batch.run();
    EXPECT_EQ(decoder.requests[0].tokens.size(), 3U);
    EXPECT_FALSE(decoder.requests[0].why);
    decoder.expect_all_released();

    decoder.on_poll = [](bool) { return false; };
    EXPECT_FALSE(decoder.batch.preempt(0));
    EXPECT_TRUE(decoder.batch.resume(0));
    decoder.batch.run();
    decoder.expect_all_complete();
}

TEST(BatchLoop, WhenRoomRunsOutTheYoungestGivesWayOnce) {
    toy_decoder decoder({.cells = 14});
    decoder.submit({.prompt = {1, 2}, .max_tokens = 10});
    decoder.submit({.prompt = {3, 4}, .max_tokens = 10});
    EXPECT_EQ(decoder.batch.run().zombies, 0U);
    decoder.expect_all_complete();
    EXPECT_EQ(decoder.requests[0].admissions, 1);
    EXPECT_EQ(decoder.requests[1].admissions, 2);
}

TEST(BatchLoop, ARequestThatCanNeverFitEndsAndTheRestGoOn) {
    toy_decoder decoder({.cells = 5});
    decoder.submit({.prompt = words(6, 1), .max_tokens = 2});
    decoder.submit({.prompt = words(3, 1), .max_tokens = 9});
    decoder.submit({.prompt = words(3, 2), .max_tokens = 2});
    decoder.batch.run();
    EXPECT_EQ(decoder.requests[0].why, request_end::no_room);
    EXPECT_EQ(decoder.requests[1].why, request_end::no_room);
    EXPECT_EQ(decoder.requests[2].why, request_end::length);
    decoder.requests[0].stop_after = 0;
    decoder.requests[1].stop_after = 3;
    decoder.expect_all_complete();
}

TEST(BatchLoop, PollIsToldWhenItMayBlockAndKeepsTheRunAlive) {
    toy_decoder decoder({});
    int idle_polls = 0;
    decoder.on_poll = [&](bool idle) {
        if (!idle) return true;
        decoder.expect_all_complete();
        if (++idle_polls % 3 == 0) decoder.submit({.prompt = {1}, .max_tokens = 3});
        return idle_polls < 7;
    };
    EXPECT_EQ(decoder.batch.run().results, 6U);
    EXPECT_EQ(idle_polls, 7);
}

TEST(BatchLoop, EndlessNewcomersDoNotStarveARunningRequest) {
    toy_decoder decoder({.rows = 4});
    decoder.submit({.prompt = {1}, .max_tokens = 5});
    decoder.on_poll = [&](bool) {
        if (!decoder.requests[0].why && decoder.requests.size() < 100)
            decoder.submit({.prompt = {2}, .max_tokens = 1});
        return false;
    };
    decoder.batch.run();
    EXPECT_LT(decoder.requests.size(), 30U);
    decoder.expect_all_complete();
}

TEST(BatchLoop, CapturesOnceForEachSlotAndBatchSize) {
    toy_decoder decoder({});
    int bodies = 0;
    decoder.on_call = [&](const std::string& name) { bodies += name == "compute" ? 1 : 0; };
    for (const int captures : {2 * 2, 0}) {
        bodies = 0;
        decoder.submit({.prompt = {1}, .max_tokens = 6});
        decoder.submit({.prompt = {2}, .max_tokens = 12});
        decoder.batch.run();
        EXPECT_EQ(bodies, 2 + captures); // A prefill is never captured.
    }
    decoder.expect_all_complete();
}

TEST(BatchLoop, AnyCallbackMayCancelOrPreempt) {
    for (int call = 0; call < 60; ++call) {
        SCOPED_TRACE(call);
        toy_decoder decoder({.cells = 7, .split = true});
        for (const auto first : {1U, 2U, 3U})
            decoder.submit({.prompt = {first, 5}, .max_tokens = 4, .stop_after = 3});
        int calls = 0;
        decoder.on_call = [&](const std::string&) {
            if (calls++ != call) return;
            decoder.batch.cancel(1);
            if (decoder.batch.preempt(0)) decoder.batch.resume(0);
        };
        decoder.batch.run();
        ASSERT_GT(calls, call);
        decoder.requests[1].stop_after = decoder.requests[1].tokens.size();
        decoder.expect_all_complete();
    }
}

TEST(BatchLoop, RefusesBadSizesAndRequests) {
    using loop = sluice::batch_loop<int>;
    const auto build = [](const loop::sizes& sizes) {
        return loop(sizes, {.compute = [](const loop::step&) {},
                            .commit = [](const sluice::batch_entry&, int) { return true; }});
    };
    EXPECT_ERROR("rows is 0", build({.positions = 8}));
    EXPECT_ERROR("positions is 1", build({.rows = 1, .positions = 1}));
    EXPECT_ERROR("positions is 2147483647", build({.rows = 1, .positions = INT_MAX}));
    EXPECT_ERROR("all three", build({.rows = 1, .positions = 8, .mask = 1}));

    loop batch = build({.rows = 1, .positions = 8});
    const std::vector prompt{1, 2, 3};
    EXPECT_ERROR("prompt is empty", batch.submit({}, 1));
    EXPECT_ERROR("max_tokens is 0", batch.submit(prompt, 0));
    EXPECT_ERROR("3 tokens and 6 more exceed the 8 positions", batch.submit(prompt, 6));
    EXPECT_EQ(batch.run().steps, 0U);
    EXPECT_EQ(batch.submit(prompt, 5), 0U);
    EXPECT_EQ(batch.options().depth, 2);
    EXPECT_EQ(batch.describe().contents.steps.size(), 5);
}

} // namespace batch_test
