#pragma once

// How traces and debug modes learn of the steps of a pipeline, a loop or a task graph.

#include <sluice/detail/plan/plan.hpp>
#include <sluice/resource/detail/stream_list.hpp>

#include <cstddef>
#include <span>

namespace SLUICE_NAMESPACE::detail {

class arena;

/// One step of one pass through a plan.
struct step_instance {
    int step = 0;
    std::size_t pass = 0;  ///< The chunk, the loop's step or the graph's run.
    std::size_t bytes = 0; ///< What a copy moves.
};

/// When a host step ran, in `now()` seconds. Threads that share a step each add to `busy`.
struct host_interval {
    double start = 0;
    double end = 0;
    double busy = 0;
};

/// The memory that sluice owns for a run.
class run_memory {
public:
    /// The owner of each of their regions is a buffer of the plan.
    virtual std::span<const arena> arenas() const noexcept = 0;

    /// What a step must not rely on, since it holds what an earlier pass left.
    virtual list<std::span<char>> stale_at(const step_instance& what) const = 0;

protected:
    ~run_memory() = default;
};

/// What an observer learns when a run begins. It lasts until `end_run`.
struct observed_run {
    const named_plan& names;
    const stream_list& streams; ///< They are idle.
    int host_threads;           ///< That may run host steps at once.
    const run_memory* memory;   ///< Null where all memory is the user's.
};

/// Is told of each step of a run. Calls of its non-const functions come from one thread at a time,
/// and never while a stream is captured.
class observer {
public:
    virtual ~observer() = default;

    virtual void begin_run(const observed_run&) {}

    /// After the step's waits were issued, with the stream's device current.
    virtual void begin_device_step(const step_instance&, stream_ref) {}

    /// When the step has been enqueued. Device steps do not nest.
    virtual void end_device_step(const step_instance&, stream_ref) {}

    /// On the thread that is about to do the step's work.
    virtual void begin_host_step(const step_instance&) const {}
    virtual void end_host_step(const step_instance&, const host_interval&) {}

    /// Around a step whose work the user enqueues, on the user's thread. The user is done with
    /// `released` at its end.
    virtual void begin_foreign_step(const step_instance&, stream_ref) const {}
    virtual void end_foreign_step(stream_ref,
                                  const list<std::span<char>>& /*released*/) const noexcept {}

    /// When nothing runs: after the last step, and in a serial run after every step. It may throw.
    virtual void streams_are_idle() {}

    /// When the streams have drained, whether the run succeeded or not.
    virtual void end_run() noexcept {}
};

/// The argument that adds an observer to a front end's `run`. The observer must outlive the run.
struct observing {
    observer* by = nullptr;
};

} // namespace SLUICE_NAMESPACE::detail
