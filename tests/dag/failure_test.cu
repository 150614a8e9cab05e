#include "random_program.hpp"

#include <cstdio>
#include <cstdlib>

namespace failure_test {

using sluice::task_launch;

struct mine : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A slow kernel beside a kernel, a host task and another host task in a row.
class TaskFailure : public testing::Test {
protected:
    TaskFailure() {
        value[0] = 0;
        tasks.kernel("slow", [this](task_launch launch) {
            support::stall(launch.stream, 2e-3);
            sluice::fill(launch.stream, value.span(), 1);
        });
        const sluice::task kernel =
            tasks.kernel("kernel", [this](task_launch) { visit("kernel"); });
        const sluice::task host = tasks.host("host", [this] { visit("host"); }).after(kernel);
        tasks.host("last", [this] { ++completed; }).after(host);
    }

    void visit(const std::string& name) const {
        if (name == thrower) throw mine("my own");
    }

    template <class Action>
    void expect_one_error(const Action& action) {
        try {
            action();
            ADD_FAILURE() << "nothing was thrown";
        } catch (const sluice::error& thrown) {
            EXPECT_TRUE(support::mentions(thrown.what(), "my own [in " + thrower + ", run"));
            EXPECT_THROW(std::rethrow_if_nested(thrown), mine);
        }
    }

    sluice::pinned_buffer<int> value{1};
    sluice::task_graph tasks;
    std::string thrower;
    int completed = 0;
};

TEST_F(TaskFailure, AThrowingBodyGivesOneErrorAndTheScheduleRunsAgain) {
    for (const auto& [name, replay] :
         {std::pair{"kernel", false}, std::pair{"host", false}, std::pair{"host", true}}) {
        thrower.clear();
        sluice::task_schedule schedule = tasks.build({.replay = replay});
        thrower = name;
        completed = value[0] = 0;
        expect_one_error([&] { schedule.run(); });
        EXPECT_EQ(value[0], 1) << "what was enqueued has ended";
        EXPECT_EQ(completed, 0);

        thrower.clear();
        schedule.run();
        EXPECT_EQ(completed, 1);
    }
}

TEST_F(TaskFailure, ABodyMayThrowInACaptureOrAProfile) {
    thrower = "kernel";
    expect_one_error([&] { (void)tasks.build({.replay = true}); });
    expect_one_error([&] { (void)tasks.build({.profile = true}); });
    thrower = "host";
    expect_one_error([&] { (void)tasks.build({.profile = true}); });

    thrower.clear();
    tasks.build({.replay = true}).run();
    EXPECT_EQ(completed, 1);
}

TEST_F(TaskFailure, ABodyThatWaitsCannotBeCaptured) {
    tasks.kernel("waiter", [](task_launch launch) { launch.stream.sync(); });
    EXPECT_ERROR("[in waiter,", (void)tasks.build({.replay = true}));
    tasks.build().run();
    EXPECT_EQ(completed, 1);
}

TEST_F(TaskFailure, ARunFromWithinARunIsRefused) {
    sluice::task_schedule* running = nullptr;
    tasks.host("again", [&] { running->run(); });
    sluice::task_schedule schedule = tasks.build();
    running = &schedule;
    EXPECT_ERROR("running already", schedule.run());
}

[[noreturn]] void fault_twice(bool serial) {
    sluice::task_graph tasks;
    const sluice::task culprit = tasks.kernel("culprit", [](task_launch launch) {
        sluice::for_each(launch.stream, 1, support::fault{});
    });
    tasks.host("later", [] { std::abort(); }).after(culprit);
    tasks.kernel("bystander", [](task_launch launch) { support::stall(launch.stream, 1e-3); });
    {
        auto schedule = tasks.build({.replay = true, .debug = {.serial = serial}});
        for (int run = 0; run < 2; ++run)
            std::fprintf(stderr, "%s ", support::error_from([&] { schedule.run(); }).c_str());
    }
    std::_Exit(0);
}

TEST(TaskFailureDeathTest, AKernelsFaultEndsTheRunAndLaterOnes) {
    EXPECT_EXIT(fault_twice(false), testing::ExitedWithCode(0), "unusable.*cannot run again");
    EXPECT_EXIT(fault_twice(true), testing::ExitedWithCode(0),
                "in culprit, run 0.*cannot run again");
}

} // namespace failure_test
