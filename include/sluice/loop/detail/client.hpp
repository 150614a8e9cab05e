#pragma once

#include <sluice/loop/detail/ring.hpp>
#include <sluice/loop/options.hpp>

namespace SLUICE_NAMESPACE::detail {

/// One pass through the plan: what users call a step of the loop.
struct loop_pass {
    std::size_t index = 0;
    int slot = 0;
    loop_bytes used{};
    int variant = none; ///< Passes of one slot and variant share a graph; `none` has no graph.
};

/// What a front end does in the steps of the plan that are no copies.
class loop_client {
public:
    /// Fills the pinned input, `used` and `variant`. False if there is nothing to launch before
    /// the next commit; when no pass is in flight, that ends the run.
    virtual bool prepare(const loop_ring& ring, loop_pass& pass) = 0;
    /// `part` is `compute` or `sample`.
    virtual void enqueue(const loop_ring& ring, const loop_pass& pass, loop_action part) = 0;
    virtual void mask(const loop_ring& ring, const loop_pass& pass) = 0;
    /// Counts results and zombies. False ends the run, and drops the passes in flight.
    virtual bool commit(const loop_ring& ring, const loop_pass& pass, loop_report& report) = 0;

    /// Before the first pass. It may enqueue on the compute stream.
    virtual void begin_run(const loop_ring&) {}
    /// When all went well and the streams have drained. It may enqueue likewise.
    virtual void end_run(const loop_ring&, const loop_report&) {}
    /// When the streams have drained after a failure.
    virtual void abandon_run() noexcept {}

protected:
    ~loop_client() = default;
};

/// A `device_span` or `pinned_span` of the ring's memory.
template <class Span>
Span span_at(char* first, std::size_t count) noexcept {
    static_assert(alignof(typename Span::element_type) <= 256,
                  "sluice: a loop's buffers are aligned to 256 bytes");
    return {reinterpret_cast<typename Span::element_type*>(first), count};
}

} // namespace SLUICE_NAMESPACE::detail
