// Each step of balanced groups, on a graph small enough to work out by hand.

#include <sluice/dag.hpp>

#include <support/testing.hpp>

namespace groups_test {

using namespace sluice::detail;

class Groups : public testing::Test {
protected:
    int add(double load, const std::vector<int>& parents = {}, std::size_t items = 1) {
        list<int>& own = edges.push_back({});
        for (const int parent : parents) own.push_back(parent);
        costs.push_back({.load = load, .least = 1, .scalable = true, .items = items});
        return costs.size() - 1;
    }

    /// "0:4 1:2 | 2:6" is tasks 0 and 1 on 4 and 2 SMs, then task 2. A part shows its range.
    std::string six_steps(int sms, int lanes = 8) {
        const precedence graph(edges);
        pieces = group_planner(graph, costs, {sms, lanes}).plan({});
        std::string text;
        for (int i = 0; i < pieces.size(); ++i) {
            const task_piece& piece = pieces[i];
            if (i > 0) text += pieces[i - 1].group == piece.group ? " " : " | ";
            text += format("%d:%d", piece.task, piece.sms);
            if (piece.items != costs[piece.task].items)
                text += format("[%zu,%zu)", piece.offset, piece.offset + piece.items);
        }
        return text;
    }

    task_edges edges;
    list<task_cost> costs;
    task_pieces pieces;
};

TEST_F(Groups, TheLighterJoinsAncestorsAreTheFirstBlock) {
    const int heavy = add(1, {add(9), add(9)});
    const int light = add(1, {add(2), add(2)});
    add(1, {heavy, light});
    const precedence graph(edges);
    const list<int> blocks = divide_into_blocks(graph, ancestry_loads(graph, costs, 8));
    EXPECT_EQ(std::vector(blocks.begin(), blocks.end()), (std::vector{1, 1, 2, 0, 0, 2, 3}));
}

TEST_F(Groups, ATaskThatCanUseEverySmGoesAlone) {
    add(3);
    add(80);
    EXPECT_EQ(six_steps(8), "1:8 | 0:3");
}

TEST_F(Groups, ScalingGivesEachSmToTheSlowest) {
    add(4);
    add(6);
    add(6);
    EXPECT_EQ(six_steps(8), "1:3 2:3 0:2");
    EXPECT_DOUBLE_EQ(finish_bound(pieces, 0.5), 2.5);
}

TEST_F(Groups, SpareSmsAreFilledFromLaterBlocks) {
    add(1, {add(2), add(2)});
    add(3);
    EXPECT_EQ(six_steps(8), "0:2 1:2 3:3 | 2:1");
}

TEST_F(Groups, WhatDoesNotFitIsSplitAndItsSuccessorWaitsForTheRest) {
    add(1, {add(2), add(2)});
    add(1, {add(7, {}, 70)});
    EXPECT_EQ(six_steps(8), "0:2 1:2 3:4[0,40) | 3:3[40,70) 2:1 | 4:1");
}

TEST_F(Groups, AGroupHasNoMoreLanesThanStreams) {
    for (int i = 0; i < 3; ++i) add(1);
    EXPECT_EQ(six_steps(8, 2), "0:1 1:1 | 2:1");
}

TEST_F(Groups, CopiesShareALaneAndOverlapKernels) {
    add(2);
    for (const double seconds : {0.75, 0.5})
        costs[add(1)] = {.engine = task_engine::copier, .load = seconds};
    EXPECT_EQ(six_steps(8), "0:2 1:0 2:0");
    EXPECT_EQ(pieces[1].lane, pieces[2].lane);
    EXPECT_DOUBLE_EQ(finish_bound(pieces, 0), 1.25);
}

TEST_F(Groups, TheBestPlanCanBeatTheSixSteps) {
    add(1, {add(1), add(1)});
    add(1, {add(1, {add(1, {add(1)})})});
    six_steps(2);
    const precedence graph(edges);
    EXPECT_DOUBLE_EQ(finish_bound(pieces, 0), 5);
    EXPECT_DOUBLE_EQ(finish_bound(group_planner(graph, costs, {2, 8}).best_plan(0), 0), 4);
    EXPECT_DOUBLE_EQ(finish_lower_bound(graph, costs, 2), 4);
}

} // namespace groups_test
