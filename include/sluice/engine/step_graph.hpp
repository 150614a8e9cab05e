#pragma once

#include <sluice/detail/plan/plan.hpp>

namespace SLUICE_NAMESPACE::detail {

/// An edge between two steps, in chunks that are the same, neighbours or holders of one slot.
struct dependency {
    int step = 0;
    reach of = reach::same_chunk;
};

/// A plan's order, lane order included, in the form that is issued.
struct step_graph {
    struct node {
        bool on_host = false;
        bool is_foreign = false; ///< It runs on a stream of the user's, which may be any.
        bool is_last = true;     ///< Nothing of its own chunk comes after it.
        bool is_awaited = false; ///< By more than the order of its stream.
        list<dependency> before{};
        list<dependency> after{};
    };

    list<node> nodes{};

    step_graph() = default;
    explicit step_graph(const plan& schedule) : nodes(schedule.steps.size()) {
        const list<int> predecessors = lane_predecessors(schedule);
        for (int i = 0; i < nodes.size(); ++i) {
            nodes[i].on_host = schedule.steps[i].on_host;
            const bool same_chunk = predecessors[i] < i;
            if (same_chunk || schedule.repeats)
                link(predecessors[i], i, same_chunk ? reach::same_chunk : reach::last_holder,
                     nodes[i].on_host);
            for (const step_wait& wait : schedule.steps[i].waits) link(wait.step, i, wait.of, true);
        }
    }

private:
    void link(int earlier, int later, reach of, bool awaits) {
        nodes[later].before.push_back({earlier, of});
        nodes[earlier].after.push_back({later, of});
        if (of == reach::same_chunk) nodes[earlier].is_last = false;
        if (awaits) nodes[earlier].is_awaited = true;
    }
};

} // namespace SLUICE_NAMESPACE::detail
