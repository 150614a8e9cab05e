#pragma once

#include <sluice/exec/debug_options.hpp>
#include <sluice/plan/named_plan.hpp>
#include <sluice/resource/stream.hpp>
#include <sluice/support/arithmetic.hpp>
#include <sluice/support/clock.hpp>
#include <sluice/trace/recorder.hpp>

#include <cstdint>

namespace sluice::detail::inline SLUICE_ABI {

/// What every driver does around a step: tracing, the debug modes, and catching a failed launch.
/// None of its functions but `require_launches` may be called during a capture.
class monitor {
public:
    monitor() = default;
    monitor(const named_plan& names, debug_options debug, recorder* trace) noexcept
        : names_(&names), debug_(debug), trace_(trace) {}

    void begin_run(const list<stream_ref*>& streams, int host_threads) {
        api::take_last_error(); // Or the first body would be blamed for an older failure.
        if (trace_ == nullptr) return;
        trace_->begin_run(*names_, streams, host_threads);
        begun_ = true;
    }

    /// Call it when the streams have drained, also after a failure.
    void end_run() noexcept {
        if (begun_) trace_->end_run();
        begun_ = false;
    }

    /// Call it after the step's waits, with the stream's device current.
    void begin_device_step(const step_instance& what, stream_ref on) const {
        if (const std::uintptr_t delay = shake_microseconds(what); delay != 0)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is the number itself.
            require(api::launch_host(on, &sleep_microseconds, reinterpret_cast<void*>(delay)),
                    "shaking a lane");
        if (trace_ != nullptr) trace_->begin_device_step(what, on);
    }

    void end_device_step(const step_instance& what, stream_ref on) const {
        if (trace_ != nullptr) trace_->end_device_step(what, on);
        if (debug_.serial) on.sync();
    }

    /// Call it after a user's body: a launch with <<<>>> reports its failure nowhere else.
    static void require_launches() { require(api::take_last_error(), "a launch"); }

    /// Call it before a host step's work, on the thread that does it.
    void delay_host_step(const step_instance& what) const noexcept {
        if (const std::uintptr_t delay = shake_microseconds(what); delay != 0)
            sleep_for(1e-6 * static_cast<double>(delay));
    }

    /// Call it from the driver's thread once a host step is over.
    void host_step_done(const step_instance& what, const host_interval& when) const {
        if (trace_ != nullptr) trace_->host_step(what, when);
    }

    bool tracing() const noexcept { return trace_ != nullptr; }
    bool serial() const noexcept { return debug_.serial; }
    bool shaking() const noexcept { return debug_.shake_seed != 0; }

private:
    static void sleep_microseconds(void* count) {
        sleep_for(1e-6 * static_cast<double>(reinterpret_cast<std::uintptr_t>(count)));
    }

    // The lanes take turns at lagging, for eight passes each, so that one seed tries every lane as
    // the slowest. The others get a short delay now and then.
    std::uintptr_t shake_microseconds(const step_instance& what) const noexcept {
        if (debug_.shake_seed == 0) return 0;
        const list<step>& steps = names_->schedule.steps;
        const std::size_t turn = debug_.shake_seed + what.pass / 8;
        const int laggard = static_cast<int>(turn % static_cast<std::size_t>(steps.size()));
        const std::uint64_t draw =
            scramble(scramble(debug_.shake_seed, what.pass), static_cast<std::uint64_t>(what.step));
        if (steps[what.step].lane == steps[laggard].lane) return 300 + draw % 300;
        return draw % 8 == 0 ? 1 + (draw >> 8) % 100 : 0;
    }

    const named_plan* names_ = nullptr;
    debug_options debug_;
    recorder* trace_ = nullptr;
    bool begun_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
