#include "partition_fixture.hpp"
#include "random_program.hpp"

namespace partition_test {

using dag_support::Partition;

TEST_F(Partition, TheSidesAddUpToTheDevice) {
    const int all = sluice::task_graph().build().options().sms;
    EXPECT_EQ(sides->first.sms(), 8);
    EXPECT_EQ(sides->second.sms(), all - 8);
    for (const int sms : {-1, 0, all, all + 1})
        EXPECT_ERROR("leaves one side with none", sluice::sm_partition::split(sms));
}

TEST_F(Partition, AGraphIsPlannedForItsPartition) {
    dag_support::random_program program(4, 24);
    for (const bool replay : {false, true}) {
        const auto [mine, rest] = sluice::sm_partition::split(8);
        sluice::task_schedule schedule = program.tasks.build(
            {.policy = sluice::task_policy::balanced, .partition = &mine, .replay = replay});
        const sluice::stream other_work = rest.make_stream();
        support::stall(other_work, 1e-3);
        program.reset();
        schedule.run();
        other_work.sync();
        EXPECT_TRUE(program.is_right());
        EXPECT_EQ(schedule.options().sms, 8);
    }
    EXPECT_ERROR("the partition has 8",
                 (void)program.tasks.build({.sms = 9, .partition = &sides->first}));
}

TEST_F(Partition, AMovedFromOneMakesNoStream) {
    const sluice::sm_partition taken = std::move(sides->first);
    EXPECT_ERROR("moved from", sides->first.make_stream());
    EXPECT_EQ(taken.make_stream({-1}).priority().value, -1);
}

} // namespace partition_test
