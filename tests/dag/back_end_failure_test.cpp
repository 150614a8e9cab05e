#include "random_program.hpp"

#include <optional>

namespace back_end_failure_test {

using dag_support::random_program;
using sluice::task_policy;

/// Fails each call of `action` in turn, and calls `after` after each failure.
template <class Action, class After>
void fail_each_call(const sluice::simulation& simulation, Action action, After after) {
    const std::int64_t live = simulation.counts().live_objects;
    int call = 1;
    for (;; ++call) {
        SCOPED_TRACE(call);
        const std::int64_t before = simulation.counts().calls;
        simulation.fail_call(call);
        const std::string message = support::error_from(action);
        simulation.fail_call(0);
        ASSERT_EQ(simulation.counts().live_objects, live);
        if (simulation.counts().calls - before < call) break;
        ASSERT_TRUE(support::mentions(message, "a simulated failure"));
        after();
    }
    EXPECT_GT(call, 4);
}

TEST(TaskBackEndFailure, EachCallOfARun) {
    const sluice::simulation simulation;
    random_program program(2, 8);
    for (const sluice::task_options& options :
         {sluice::task_options{}, sluice::task_options{.policy = task_policy::balanced},
          sluice::task_options{.replay = true},
          sluice::task_options{.streams = 2, .debug = {.serial = true}}}) {
        sluice::task_schedule schedule = program.tasks.build(options);
        fail_each_call(
            simulation, [&] { schedule.run(); },
            [&] {
                program.reset(); // ThreadSanitizer reports it if the failed run is still writing.
                schedule.run();
                ASSERT_TRUE(program.is_right());
            });
    }
}

TEST(TaskBackEndFailure, EachCallOfABuild) {
    const sluice::simulation simulation;
    sluice::pinned_buffer<int> host(1);
    sluice::device_buffer<int> device(1);
    sluice::task_graph tasks;
    tasks.host("fill", [&] { host[0] = 1; }).writes(host);
    tasks.copy("upload", host, device);
    tasks.kernel("idle", [](sluice::task_launch) {});
    const auto build = [&] {
        const auto [part, rest] = sluice::sm_partition::split(8);
        (void)tasks.build({.partition = &part, .replay = true, .profile = true});
    };
    fail_each_call(simulation, build, [&] { host[0] = 0; });
}

TEST(TaskBackEndFailure, AFailedCallNamesItsTask) {
    const sluice::simulation simulation;
    sluice::task_graph tasks;
    tasks.kernel("launcher", [&](sluice::task_launch launch) {
        simulation.fail_call(1);
        support::stall(launch.stream, 0);
    });
    EXPECT_ERROR("[in launcher, run 0]", tasks.build().run());
}

TEST(TaskBackEndFailure, AWarmRunCreatesNothing) {
    const sluice::simulation simulation;
    random_program program(2, 8);
    sluice::task_schedule schedule = program.tasks.build();
    const sluice::simulation_counts before = simulation.counts();
    schedule.run();
    EXPECT_EQ(simulation.counts().events, before.events);
    EXPECT_EQ(simulation.counts().streams, before.streams);
    EXPECT_EQ(simulation.counts().allocations, before.allocations);
}

TEST(TaskBackEndFailure, AScheduleKeepsToItsDeviceWhicheverIsCurrent) {
    const sluice::simulation simulation({.devices = 2});
    std::optional<sluice::sm_partition> part;
    {
        const sluice::device_guard guard(1);
        part = sluice::sm_partition::split(4).first;
    }
    std::vector<int> devices;
    sluice::task_graph tasks;
    tasks.kernel("where", [&](sluice::task_launch launch) {
        devices = {launch.stream.device(), sluice::current_device()};
    });
    tasks.build({.partition = &*part}).run();
    EXPECT_EQ(devices, (std::vector{1, 1}));
    EXPECT_EQ(sluice::current_device(), 0);
}

} // namespace back_end_failure_test
