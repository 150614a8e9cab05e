#include "simulator.hpp"

#include <support/testing.hpp>

namespace planner_test {

using namespace sluice::detail;
using dag_support::dice;
using sluice::task_policy;

struct planned {
    task_graph_spec spec;
    sluice::task_options options;
    task_layout layout;

    planned(int seed, task_policy policy) {
        dice random(seed);
        spec = dag_support::random_spec(random, 20);
        const int sms[] = {1, 3, 8, 30, 132};
        options = completed({.policy = policy,
                             .streams = random.below(2) == 0 ? 0 : 1 + random.below(5),
                             .sms = sms[random.below(5)],
                             .barrier_seconds = 0.01 + 0.2 * random.fraction()});
        layout = task_layouts(spec).make(spec.costs(), options);
    }

    sluice::task_bound bound() const { return make_task_bound(spec, layout, options, {}); }
};

template <class Check>
void for_random_schedules(int seeds, Check check) {
    for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
        for (const task_policy policy : dag_support::every_policy) {
            SCOPED_TRACE(format("seed %d, policy %d", seed, static_cast<int>(policy)));
            check(planned(seed, policy));
        }
    }
}

void expect_edges_kept(const planned& it) {
    const auto before = dag_support::closure_of(it.layout.names.schedule);
    std::vector<std::vector<int>> steps_of(it.spec.tasks.size());
    for (int step = 0; step < it.layout.piece_of.size(); ++step)
        if (it.layout.piece_of[step] != none)
            steps_of[it.layout.pieces[it.layout.piece_of[step]].task].push_back(step);
    for (int task = 0; task < it.spec.tasks.size(); ++task) {
        for (std::size_t part = 1; part < steps_of[task].size(); ++part)
            EXPECT_TRUE(before[steps_of[task][part - 1]][steps_of[task][part]]);
        for (const int earlier : it.spec.tasks[task].after)
            EXPECT_TRUE(before[steps_of[earlier].back()][steps_of[task].front()]);
    }
}

void expect_items_covered_once(const planned& it) {
    std::vector<std::size_t> covered(it.spec.tasks.size());
    for (const task_piece& piece : it.layout.pieces) {
        EXPECT_GT(piece.items, 0U);
        EXPECT_EQ(piece.offset, covered[piece.task]);
        covered[piece.task] += piece.items;
    }
    for (int task = 0; task < it.spec.tasks.size(); ++task)
        EXPECT_EQ(covered[task], it.spec.tasks[task].cost.items);
}

void expect_within_limits(const planned& it) {
    std::vector<int> given(group_count(it.layout.pieces));
    for (const task_piece& piece : it.layout.pieces) {
        const task_cost& cost = it.spec.tasks[piece.task].cost;
        EXPECT_LE(given[piece.group] += piece.sms, it.options.sms);
        EXPECT_EQ(piece.sms > 0, cost.engine == task_engine::sms);
        EXPECT_TRUE(cost.most_sms == 0 || piece.sms <= cost.most_sms);
        EXPECT_LT(piece.lane, it.options.streams);
    }
}

TEST(Planner, RandomSchedulesKeepEdgesItemsLimitsAndTheLowerBound) {
    int split_schedules = 0;
    for_random_schedules(400, [&](const planned& it) {
        expect_edges_kept(it);
        expect_items_covered_once(it);
        expect_within_limits(it);
        EXPECT_GE(finish_bound(it.layout.pieces, 0), it.bound().lower_bound_seconds * (1 - 1e-9));
        split_schedules += it.layout.pieces.size() > it.spec.tasks.size() ? 1 : 0;
    });
    EXPECT_GT(split_schedules, 20);
}

TEST(Planner, NoDispatchOrderOrEarlyFinishExceedsTheBound) {
    dice random(1);
    for_random_schedules(200, [&](const planned& it) {
        const dag_support::simulator device(it.spec, it.layout, it.options.sms,
                                            it.options.barrier_seconds);
        const double bound = it.bound().seconds;
        const bool balanced = it.options.policy == task_policy::balanced;
        for (int round = 0; round < 4; ++round) {
            const dag_support::simulated_run run = device.run(random, round != 0);
            EXPECT_LE(run.seconds, bound * (1 + 1e-9));
            EXPECT_FALSE(balanced && run.short_of_sms);
            if (balanced && round == 0) {
                EXPECT_NEAR(run.seconds, bound, 1e-9 * bound) << "the bound is reached";
            }
        }
    });
}

TEST(Planner, TheSimulatorAndTheCheckerNoticeMissingBarriers) {
    dice random(1);
    int crowded = 0, refused = 0;
    for (int seed = 0; seed < 20; ++seed) {
        planned it(seed, task_policy::balanced);
        for (step& each : it.layout.names.schedule.steps) each.waits.clear();
        const dag_support::simulator device(it.spec, it.layout, it.options.sms, 0);
        crowded += device.run(random, true).short_of_sms ? 1 : 0;
        const std::string message =
            support::error_from([&] { task_layouts::prove(it.layout.names); });
        refused += support::mentions(message, "not safe") ? 1 : 0;
    }
    EXPECT_GT(crowded, 5);
    EXPECT_GT(refused, 5);
}

/// By trying every choice.
int largest_matching(const std::vector<std::vector<int>>& edges, std::size_t task, unsigned used) {
    if (task == edges.size()) return 0;
    int best = largest_matching(edges, task + 1, used);
    for (const int before : edges[task])
        if ((used >> before & 1U) == 0)
            best = std::max(best, 1 + largest_matching(edges, task + 1, used | 1U << before));
    return best;
}

TEST(Planner, GreedyKeepsAllConcurrencyWithTheFewestWaits) {
    for (int seed = 0; seed < 500; ++seed) {
        SCOPED_TRACE(seed);
        dice random(seed);
        const task_graph_spec spec = dag_support::random_spec(random, 13);
        const int count = spec.tasks.size();
        std::vector<unsigned> ancestors(count);
        std::vector<std::vector<int>> reduced(count);
        int edges = 0;
        for (int task = 0; task < count; ++task) {
            for (const int before : spec.tasks[task].after) ancestors[task] |= ancestors[before];
            for (const int before : spec.tasks[task].after)
                if ((ancestors[task] >> before & 1U) == 0) reduced[task].push_back(before);
            for (const int before : reduced[task]) ancestors[task] |= 1U << before;
            edges += static_cast<int>(reduced[task].size());
        }

        const task_layout layout = task_layouts(spec).make(spec.costs(), completed({}));
        ASSERT_EQ(dag_support::wait_count(layout.names.schedule),
                  edges - largest_matching(reduced, 0, 0));
        const auto before = dag_support::closure_of(layout.names.schedule);
        for (int a = 0; a < count; ++a)
            for (int b = 0; b < count; ++b)
                ASSERT_EQ(before[a][b] != 0,
                          (ancestors[layout.pieces[b].task] >> layout.pieces[a].task & 1U) != 0);
    }
}

} // namespace planner_test
