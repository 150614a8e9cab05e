#pragma once

// Division, the first step of balanced groups.

#include <sluice/dag/detail/cost.hpp>

namespace SLUICE_NAMESPACE::detail {

/// For each task, its own load and that of its ancestors, in SM-seconds.
inline list<double> ancestry_loads(const precedence& graph, const list<task_cost>& costs, int sms) {
    list<double> own(graph.size());
    for (int task = 0; task < graph.size(); ++task)
        own[task] = costs[task].load * std::max(1, costs[task].narrowest(sms));
    list<double> loads = own;
    for (int i = 0; i < graph.size(); ++i) {
        const int task = graph.sorted[i];
        for (int j = 0; j < i; ++j)
            if (graph.ancestors.has(task, graph.sorted[j])) loads[task] += own[graph.sorted[j]];
    }
    return loads;
}

/// Each task's block. Joins are taken lightest ancestry first, and a join's block is those of its
/// ancestors that no earlier block has. The tasks left over are the last block.
inline list<int> divide_into_blocks(const precedence& graph, const list<double>& ancestry) {
    list<int> joins;
    for (const int task : graph.sorted)
        if (graph.predecessors[task].size() > 1) joins.push_back(task);
    graph.sort_by_falling(joins, [&](int task) { return ancestry[task]; });

    const int last_block = joins.size();
    list<int> block_of = list<int>(graph.size(), last_block);
    for (int block = 0; block < last_block; ++block) {
        list<int> reached(1, joins[last_block - 1 - block]);
        for (int i = 0; i < reached.size(); ++i) {
            for (const int before : graph.predecessors[reached[i]]) {
                if (block_of[before] != last_block) continue;
                block_of[before] = block;
                reached.push_back(before);
            }
        }
    }
    return block_of;
}

} // namespace SLUICE_NAMESPACE::detail
