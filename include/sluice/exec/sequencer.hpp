#pragma once

#include <sluice/plan/plan.hpp>
#include <sluice/support/arithmetic.hpp>

#include <cstddef>
#include <cstdint>

namespace sluice::detail {

/// An edge between two steps, in chunks that are the same, neighbours or holders of one slot.
struct dependency {
    int step = 0;
    reach of = reach::same_chunk;
};

/// A plan's order, lane order included, in the form that a driver walks.
struct step_graph {
    struct node {
        bool on_host = false;
        bool is_last = true; ///< Nothing of its own chunk comes after it.
        list<dependency> before{};
        list<dependency> after{};
    };

    list<node> nodes{};

    step_graph() = default;
    explicit step_graph(const plan& schedule) : nodes(schedule.steps.size()) {
        const list<int> predecessors = lane_predecessors(schedule);
        for (int i = 0; i < nodes.size(); ++i) {
            nodes[i].on_host = schedule.steps[i].on_host;
            link(predecessors[i], i, predecessors[i] < i ? reach::same_chunk : reach::last_holder);
            for (const step_wait& wait : schedule.steps[i].waits) link(wait.step, i, wait.of);
        }
    }

private:
    void link(int earlier, int later, reach of) {
        nodes[later].before.push_back({earlier, of});
        nodes[earlier].after.push_back({later, of});
        if (of == reach::same_chunk) nodes[earlier].is_last = false;
    }
};

/// How far each step has come. Steps start in chunk order, but apart from each other: one that
/// awaits the host holds back only what depends on it.
class sequencer {
public:
    struct cursor {
        std::size_t started = 0;  ///< Chunks enqueued, or handed to a worker.
        std::size_t finished = 0; ///< Leading chunks that the host has seen end.
    };

    void restart(const step_graph& graph, int depth) {
        graph_ = &graph;
        depth_ = static_cast<std::size_t>(depth);
        cursors_.clear();
        cursors_.resize(graph.nodes.size());
    }

    cursor& operator[](int step) noexcept { return cursors_[step]; }
    const cursor& operator[](int step) const noexcept { return cursors_[step]; }

    std::size_t lag(reach of) const noexcept { return chunks_back(of, depth_); }

    /// What keeps `step` from starting its next chunk, or null. A device step needs the device
    /// steps before it only enqueued, since its stream can wait for those.
    const dependency* obstacle(int step) const noexcept {
        const std::size_t chunk = cursors_[step].started;
        const bool on_host = graph_->nodes[step].on_host;
        for (const dependency& edge : graph_->nodes[step].before) {
            const cursor& other = cursors_[edge.step];
            const bool must_end = on_host || graph_->nodes[edge.step].on_host;
            if (chunk >= (must_end ? other.finished : other.started) + lag(edge.of)) return &edge;
        }
        return nullptr;
    }

    /// The leading chunks that need nothing more from the host.
    std::size_t issued() const noexcept {
        std::size_t count = SIZE_MAX;
        for (int i = 0; i < cursors_.size(); ++i)
            count = lesser(count,
                           graph_->nodes[i].on_host ? cursors_[i].finished : cursors_[i].started);
        return count;
    }

    /// The leading chunks that the host knows to be complete.
    std::size_t retired() const noexcept {
        std::size_t count = SIZE_MAX;
        for (int i = 0; i < cursors_.size(); ++i)
            if (graph_->nodes[i].is_last) count = lesser(count, cursors_[i].finished);
        return count;
    }

private:
    const step_graph* graph_ = nullptr;
    std::size_t depth_ = 1;
    list<cursor> cursors_;
};

} // namespace sluice::detail
