#pragma once

#include <sluice/detail/plan/named_plan.hpp>
#include <sluice/resource/detail/stream_list.hpp>

namespace SLUICE_NAMESPACE::detail {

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

/// What a driver tells a trace. It is abstract so that an untraced program compiles none of it.
/// Calls come from one thread at a time, and never while a stream is captured.
class recorder {
public:
    /// Before any step. `streams` are idle; `host_threads` may run host steps at once.
    virtual void begin_run(const named_plan& names, const stream_list& streams,
                           int host_threads) = 0;
    /// After the step's waits were issued, with the stream's device current.
    virtual void begin_device_step(const step_instance& what, stream_ref on) = 0;
    /// When the step has been enqueued. Device steps do not nest.
    virtual void end_device_step(const step_instance& what, stream_ref on) = 0;
    virtual void host_step(const step_instance& what, const host_interval& when) = 0;
    /// When the streams have drained, whether the run succeeded or not.
    virtual void end_run() noexcept = 0;

protected:
    ~recorder() = default;
};

/// The argument that `sluice::traced` makes for a front end's `run`.
struct tracing {
    recorder* into = nullptr;
};

} // namespace SLUICE_NAMESPACE::detail
