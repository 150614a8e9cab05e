#pragma once

#include <sluice/loop/detail/ring.hpp>
#include <sluice/loop/options.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Some of the ring's memory as a `device_span` or `pinned_span`.
template <class Span>
Span span_at(std::span<char> memory) noexcept {
    using value = typename Span::element_type;
    return {reinterpret_cast<value*>(memory.data()), memory.size() / sizeof(value)};
}

/// One pass through the plan: what users call a step of the loop.
struct loop_pass {
    const loop_ring* ring = nullptr;
    std::size_t index = 0;
    int slot = 0;
    loop_bytes used{};
    int variant = none; ///< Passes of one slot and variant share a graph; `none` has no graph.

    std::span<char> at(int buffer) const noexcept { return ring->at(slot, buffer); }
};

/// What a front end does in the steps of the plan that are no copies.
class loop_client {
public:
    /// Fills the pinned input, `used` and `variant`. False if there is nothing to launch before
    /// the next commit; when no pass is in flight, that ends the run.
    virtual bool prepare(loop_pass& pass) = 0;
    /// Enqueues `compute`, or else the second part, `sample`.
    virtual void enqueue(const loop_pass& pass, bool second) = 0;
    virtual void mask(const loop_pass& pass) = 0;
    /// Counts results and zombies. False ends the run, and drops the passes in flight.
    virtual bool commit(const loop_pass& pass, loop_report& report) = 0;

    /// Before the first pass. It may enqueue on the compute stream.
    virtual void begin_run(const loop_ring&) {}
    /// When all went well and the streams have drained. It may enqueue likewise.
    virtual void end_run(const loop_ring&, const loop_report&) {}
    /// When the streams have drained after a failure, or when the thread is exiting.
    virtual void abandon_run() {}

protected:
    ~loop_client() = default;
};

} // namespace SLUICE_NAMESPACE::detail
