// The six ways in which inference engines have got running ahead wrong.

#include <loop/step_log.hpp>
#include <loop/toy_decoder.hpp>

namespace engine_bugs_test {

using loop_support::step_log;
using loop_support::toy_decoder;

constexpr sluice::loop_options three_deep{.depth = 3};

TEST(EngineBugs, ARequestPreemptedWithOutputInFlightLosesAndRepeatsNoToken) {
    toy_decoder decoder({.options = three_deep});
    decoder.submit({.prompt = {1, 2}, .max_tokens = 10});
    bool preempted = false;
    decoder.on_poll = [&](bool) {
        // It resumes in the second row while the first still has its old steps.
        if (!preempted && decoder.requests[0].tokens.size() == 3)
            preempted = decoder.batch.preempt(0) && decoder.batch.resume(0);
        return false;
    };
    step_log log("compute");
    EXPECT_EQ(decoder.batch.run(log.traced()).zombies, 2U);
    EXPECT_EQ(decoder.releases, (std::vector<sluice::batch_entry>{{0, 0, 5}, {0, 1, 10}}));
    decoder.expect_all_complete();
}

TEST(EngineBugs, TheNextOwnerOfARowGetsNoStaleResult) {
    toy_decoder decoder({.rows = 1, .options = three_deep});
    decoder.submit({.prompt = {1}, .max_tokens = 10, .stop_after = 2});
    decoder.submit({.prompt = {2}, .max_tokens = 4});
    step_log log("download");
    const sluice::loop_report report = decoder.batch.run(log.traced());
    EXPECT_EQ(report.zombies, 2U);
    EXPECT_DOUBLE_EQ(report.zombie_share(), 0.25);
    decoder.expect_all_complete();
}

TEST(EngineBugs, ARowIsNotRecycledWhileAStepUsesIt) {
    toy_decoder decoder({.rows = 1, .options = three_deep});
    decoder.submit({.prompt = {1}, .max_tokens = 10, .stop_after = 2});
    step_log log("compute");
    decoder.on_call = [&](const std::string& name) {
        if (name == "finish" || name == "release") log.steps.push_back(name);
    };
    decoder.batch.run(log.traced());
    // A commit is logged when it is over.
    const std::vector<std::string> last(log.steps.end() - 5, log.steps.end());
    EXPECT_EQ(last,
              (std::vector<std::string>{"finish", "commit 1", "commit 2", "release", "commit 3"}));
    EXPECT_EQ(decoder.spoiled_cells(), 4);
}

TEST(EngineBugs, TheExtraStepsCacheEntryIsFreedOnce) {
    toy_decoder decoder({});
    decoder.submit({.prompt = {1, 2, 3}, .max_tokens = 10, .stop_after = 2});
    // Each of these would be a second reason to free it.
    decoder.on_call = [&](const std::string&) {
        if (decoder.requests[0].tokens.size() < 2) return;
        EXPECT_FALSE(decoder.batch.cancel(0));
        EXPECT_FALSE(decoder.batch.preempt(0));
    };
    decoder.batch.run();
    // Positions 2 and 3 gave the tokens, and 4 was the extra step's.
    EXPECT_EQ(decoder.releases, (std::vector<sluice::batch_entry>{{0, 0, 4}}));
    decoder.expect_all_complete();
}

TEST(EngineBugs, APinnedBufferIsNotRefilledBeforeItsCopyRan) {
    for (const bool split : {false, true}) {
        toy_decoder decoder({.split = split, .options = three_deep});
        for (const auto first : {1U, 2U, 3U})
            decoder.submit({.prompt = {first, 9}, .max_tokens = 5});
        step_log log(split ? "upload mask" : "upload");
        decoder.batch.run(log.traced());
        decoder.expect_all_complete();
    }
}

TEST(EngineBugs, ThePositionNeverOutrunsTheRoomReserved) {
    // The toy's `prepare` throws for a position without a cell, and there is no cell to spare.
    constexpr int last = toy_decoder::positions - 2;
    toy_decoder decoder({.rows = 1, .cells = last + 1, .options = {.depth = 6}});
    decoder.submit({.prompt = {1, 2}, .max_tokens = toy_decoder::positions - 2});
    EXPECT_EQ(decoder.batch.run().zombies, 0U);
    EXPECT_EQ(decoder.requests[0].why, sluice::request_end::length);
    EXPECT_EQ(decoder.releases, (std::vector<sluice::batch_entry>{{0, 0, last}}));

    // Here room ends first: the steps that would run ahead of it are not launched.
    toy_decoder cramped({.rows = 1, .cells = 4, .options = {.depth = 6}});
    cramped.submit({.prompt = {1, 2}, .max_tokens = 20, .stop_after = 3});
    EXPECT_EQ(cramped.batch.run().zombies, 0U);
    EXPECT_EQ(cramped.requests[0].why, sluice::request_end::stopped);
    cramped.expect_all_complete();
}

} // namespace engine_bugs_test
