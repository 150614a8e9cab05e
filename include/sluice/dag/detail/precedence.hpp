#pragma once

#include <sluice/detail/plan/order.hpp>
#include <sluice/detail/support/arithmetic.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// For each task, some other tasks.
using task_edges = list<list<int>>;

inline task_edges reversed_edges(const task_edges& edges) {
    task_edges reversed(edges.size());
    for (int task = 0; task < edges.size(); ++task)
        for (const int other : edges[task]) reversed[other].push_back(task);
    return reversed;
}

/// Tasks by their depth in the graph. Those on or behind a cycle are left out.
inline list<int> topological_order(const task_edges& predecessors) {
    const task_edges successors = reversed_edges(predecessors);
    list<int> unmet(predecessors.size());
    list<int> sorted;
    for (int task = 0; task < predecessors.size(); ++task) {
        unmet[task] = predecessors[task].size();
        if (unmet[task] == 0) sorted.push_back(task);
    }
    for (int i = 0; i < sorted.size(); ++i)
        for (const int next : successors[sorted[i]])
            if (--unmet[next] == 0) sorted.push_back(next);
    return sorted;
}

/// Tasks that each wait for the next, and the last for the first; none if there is no cycle.
inline list<int> find_cycle(const task_edges& predecessors) {
    list<bool> sortable(predecessors.size());
    for (const int task : topological_order(predecessors)) sortable[task] = true;
    int at =
        static_cast<int>(std::find(sortable.begin(), sortable.end(), false) - sortable.begin());
    if (at == sortable.size()) return {};

    // A task that cannot be sorted waits for another such, so following them ends in a cycle.
    list<int> awaited = list<int>(predecessors.size(), none);
    for (; awaited[at] == none; at = awaited[at])
        for (const int before : predecessors[at])
            if (!sortable[before]) awaited[at] = before;
    list<int> cycle;
    for (int task = at; cycle.empty() || task != at; task = awaited[task]) cycle.push_back(task);
    return cycle;
}

/// What must end before what begins: the transitive reduction of a graph with no cycle.
struct precedence {
    list<int> sorted;   ///< Each task after its ancestors.
    list<int> position; ///< Of each task in `sorted`.
    task_edges predecessors;
    task_edges successors;
    step_sets ancestors;

    explicit precedence(const task_edges& edges)
        : sorted(topological_order(edges)), position(edges.size()), predecessors(edges.size()),
          ancestors(edges.size()) {
        for (int i = 0; i < size(); ++i) position[sorted[i]] = i;
        for (const int task : sorted) {
            // An edge is implied only by one from a later task.
            list<int> latest_first = edges[task];
            std::ranges::sort(latest_first, {}, [&](int before) { return -position[before]; });
            for (const int before : latest_first) {
                if (ancestors.has(task, before)) continue;
                predecessors[task].push_back(before);
                ancestors.add(task, before);
                ancestors.add_all(task, ancestors, before);
            }
        }
        successors = reversed_edges(predecessors);
    }

    int size() const { return sorted.size(); }

    /// Sorts tasks by `key(task)`, the highest first, and ties as they are in `sorted`.
    void sort_by_falling(list<int>& tasks, const auto& key) const {
        const auto rank = [&](int task) { return std::pair(key(task), -position[task]); };
        std::ranges::sort(tasks, [&](int a, int b) { return rank(a) > rank(b); });
    }
};

} // namespace SLUICE_NAMESPACE::detail
