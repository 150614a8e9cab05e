#pragma once

#include <sluice/dag/detail/cost.hpp>

namespace SLUICE_NAMESPACE::detail {

/// One call of a task's body: the whole task, or a range of its items.
struct task_piece {
    int task = 0;
    std::size_t offset = 0;
    std::size_t items = 1;
    int sms = 0;
    double seconds = 0;
    int lane = 0;
    int group = 0;
};

/// Pieces in the order of issue, which is group by group.
using task_pieces = list<task_piece>;

inline int group_count(const task_pieces& pieces) {
    return pieces.empty() ? 0 : pieces.back().group + 1;
}

/// The time of each group: that of its slowest lane.
inline list<double> group_seconds(const task_pieces& pieces) {
    list<double> groups(group_count(pieces));
    list<double> lanes;
    for (int group = 0; const task_piece& piece : pieces) {
        if (std::exchange(group, piece.group) != piece.group) lanes.clear();
        if (piece.lane >= lanes.size()) lanes.resize(piece.lane + 1);
        lanes[piece.lane] += piece.seconds;
        groups[piece.group] = std::max(groups[piece.group], lanes[piece.lane]);
    }
    return groups;
}

inline double finish_bound(const task_pieces& pieces, double barrier_seconds) {
    double total = 0;
    for (const double group : group_seconds(pieces)) total += group + barrier_seconds;
    return total;
}

/// Every task whole and at its cap. Each counts as a group, as no overlap is sure.
inline task_pieces whole_tasks(const precedence& graph, const list<task_cost>& costs,
                               const list<int>& lane_of, int sms) {
    task_pieces pieces;
    for (const int task : graph.sorted) {
        const task_cost& cost = costs[task];
        pieces.push_back({task, 0, cost.items, cost.cap(cost.items, sms), cost.seconds_at_cap(sms),
                          lane_of[task], pieces.size()});
    }
    return pieces;
}

} // namespace SLUICE_NAMESPACE::detail
