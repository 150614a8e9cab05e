#pragma once

// From pieces to the steps and waits of a plan.

#include <sluice/dag/detail/piece.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A plan's lanes and waits, before its buffers are filled in.
struct task_steps {
    plan schedule{.repeats = false};
    list<int> piece_of; ///< By step; `none` for a barrier.

    int add(int lane, int piece) {
        piece_of.push_back(piece);
        return schedule.add_step(lane);
    }
};

/// A wait for each edge that lane order and the other waits do not keep. Each task is one piece.
inline task_steps steps_by_edges(const task_pieces& pieces, const precedence& graph) {
    task_steps steps;
    list<int> step_of(graph.size());
    for (int i = 0; i < pieces.size(); ++i) step_of[pieces[i].task] = steps.add(pieces[i].lane, i);

    order known(steps.schedule);
    for (int i = 0; i < pieces.size(); ++i) {
        known.visit(i);
        for (const int before : graph.predecessors[pieces[i].task])
            if (!known.precedes(step_of[before], i))
                known.add(i, steps.schedule.steps[i].waits.push_back({step_of[before]}));
    }
    return steps;
}

/// Every member of a group waits for every member of the one before, as the longest may end
/// early. Between two groups of several lanes they do so through a step on lane 0, which takes
/// as many waits as both have lanes, and not their product.
inline task_steps steps_by_groups(const task_pieces& pieces) {
    task_steps steps;
    const auto wait_for = [&steps](int waiter, const list<int>& tails) {
        step& waiting = steps.schedule.steps[waiter];
        for (int lane = 0; lane < tails.size(); ++lane)
            if (lane != waiting.lane) waiting.waits.push_back({tails[lane]});
    };

    list<int> tails; // By lane, the last step of the group before. A group's lanes begin at 0.
    for (int first = 0, end = 0; first < pieces.size(); first = end) {
        int lanes = 0;
        for (; end < pieces.size() && pieces[end].group == pieces[first].group; ++end)
            lanes = std::max(lanes, pieces[end].lane + 1);
        if (lanes > 1 && tails.size() > 1) {
            const int barrier = steps.add(0, none);
            wait_for(barrier, tails);
            tails = list<int>(1, barrier);
        }
        list<int> new_tails = list<int>(lanes, none);
        for (int i = first; i < end; ++i) {
            const int added = steps.add(pieces[i].lane, i);
            if (std::exchange(new_tails[pieces[i].lane], added) == none) wait_for(added, tails);
        }
        tails = new_tails;
    }
    return steps;
}

} // namespace SLUICE_NAMESPACE::detail
