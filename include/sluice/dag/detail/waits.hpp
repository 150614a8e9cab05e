#pragma once

// From pieces to the steps and waits of a plan.

#include <sluice/dag/detail/piece.hpp>
#include <sluice/dag/detail/spec.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A graph's schedule as a value: a checked plan, and what each of its steps does.
struct task_layout {
    named_plan names{.schedule = {.repeats = false}, .pass = "run"};
    task_pieces pieces;
    list<int> piece_of; ///< By step; `none` for a barrier.
    task_edges predecessors;
    list<address_range> scratch;
    int without_load = none; ///< A task whose load is unknown, which leaves no bound.
    double lower_bound = 0;

    const task_piece& piece_at(int step) const { return pieces[piece_of[step]]; }
    int add_step(int lane, int piece) {
        piece_of.push_back(piece);
        return names.schedule.add_step(lane);
    }
};

/// A wait for each edge that lane order and the other waits do not keep. Each task is one piece.
inline void add_steps_by_edges(task_layout& layout, const precedence& graph) {
    const task_pieces& pieces = layout.pieces;
    list<int> step_of(graph.size());
    for (int i = 0; i < pieces.size(); ++i)
        step_of[pieces[i].task] = layout.add_step(pieces[i].lane, i);

    order known(layout.names.schedule);
    for (int i = 0; i < pieces.size(); ++i) {
        known.visit(i);
        for (const int before : graph.predecessors[pieces[i].task])
            if (!known.precedes(step_of[before], i))
                known.add(i, layout.names.schedule.steps[i].waits.push_back({step_of[before]}));
    }
}

/// Every member of a group waits for every member of the one before, as the longest may end
/// early. Between two groups of several lanes they do so through a step on lane 0, which takes
/// as many waits as both have lanes, and not their product.
inline void add_steps_by_groups(task_layout& layout) {
    const task_pieces& pieces = layout.pieces;
    const auto wait_for = [&layout](int waiter, const list<int>& tails) {
        step& waiting = layout.names.schedule.steps[waiter];
        for (int lane = 0; lane < tails.size(); ++lane)
            if (lane != waiting.lane) waiting.waits.push_back({tails[lane]});
    };

    list<int> tails; // By lane, the last step of the group before. A group's lanes begin at 0.
    for (int first = 0, end = 0; first < pieces.size(); first = end) {
        int lanes = 0;
        for (; end < pieces.size() && pieces[end].group == pieces[first].group; ++end)
            lanes = std::max(lanes, pieces[end].lane + 1);
        if (lanes > 1 && tails.size() > 1) {
            const int barrier = layout.add_step(0, none);
            wait_for(barrier, tails);
            tails = list<int>(1, barrier);
        }
        list<int> new_tails = list<int>(lanes, none);
        for (int i = first; i < end; ++i) {
            const int added = layout.add_step(pieces[i].lane, i);
            if (std::exchange(new_tails[pieces[i].lane], added) == none) wait_for(added, tails);
        }
        tails = new_tails;
    }
}

} // namespace SLUICE_NAMESPACE::detail
