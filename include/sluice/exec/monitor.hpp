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
        : names_(&names), debug_(debug), trace_(trace) {
        if (!shaking()) return;
        for (int rest = names.schedule.lane_count() - 1; rest > 0; rest /= 2) ++lane_bits_;
    }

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
        if (const std::uintptr_t delay = shake_delay(what); delay != 0)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is the number itself.
            require(api::launch_host(on, &hold_stream, reinterpret_cast<void*>(delay)),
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
        if (const std::uintptr_t delay = shake_delay(what); delay != 0) sleep_out(delay);
    }

    /// Call it from the driver's thread once a host step is over.
    void host_step_done(const step_instance& what, const host_interval& when) const {
        if (trace_ != nullptr) trace_->host_step(what, when);
    }

    bool tracing() const noexcept { return trace_ != nullptr; }
    bool serial() const noexcept { return debug_.serial; }
    bool shaking() const noexcept { return debug_.shake_seed != 0; }

private:
    // A delay is one number, in microseconds: a time on the clock to wait for, times this, plus a
    // lag after that. CUDA runs host functions in series, so waits for a time overlap; lags add up.
    static constexpr std::uintptr_t longest_lag = 1024;

    static void sleep_out(std::uintptr_t delay) noexcept {
        const std::uintptr_t not_before = delay / longest_lag;
        const double seconds = greater(0.0, 1e-6 * static_cast<double>(not_before) - now()) +
                               1e-6 * static_cast<double>(delay % longest_lag);
        if (seconds > 0) sleep_for(seconds);
    }

    static void hold_stream(void* delay) { sleep_out(reinterpret_cast<std::uintptr_t>(delay)); }

    std::uintptr_t shake_delay(const step_instance& what) const noexcept {
        if (debug_.shake_seed == 0) return 0;
        const std::uint64_t draw =
            scramble(scramble(debug_.shake_seed, what.pass), static_cast<std::uint64_t>(what.step));
        const std::uintptr_t lag = 300 + draw % 300;
        const int lane = names_->schedule.steps[what.step].lane;
        if (!names_->schedule.repeats) return lags_in_run(lane, what.pass) ? lag : 0;

        // The whole first pass is late, so that even in a run of one chunk, work that is on the
        // wrong stream comes before what it needs.
        const std::uintptr_t late_start =
            what.pass == 0 ? static_cast<std::uintptr_t>(1e6 * now() + 1000) * longest_lag : 0;
        if (lane == laggard_of(what.pass)) return late_start + lag;
        return late_start + (draw % 8 == 0 ? 1 + (draw >> 8) % 100 : 0);
    }

    // The lanes take turns, for eight passes each, so that one seed tries each as the slowest.
    int laggard_of(std::size_t pass) const noexcept {
        const list<step>& steps = names_->schedule.steps;
        const std::size_t turn = debug_.shake_seed + pass / 8;
        return steps[static_cast<int>(turn % static_cast<std::size_t>(steps.size()))].lane;
    }

    // A graph has one pass a run, and up to hundreds of lanes. Half of them lag, chosen by one bit
    // of their number, so that 2 log2(lanes) runs in a row put each lane behind each other one.
    bool lags_in_run(int lane, std::size_t run) const noexcept {
        if (lane_bits_ == 0) return true;
        const std::size_t turn = debug_.shake_seed + run;
        return (static_cast<std::size_t>(lane) >> (turn / 2 % lane_bits_)) % 2 == turn % 2;
    }

    const named_plan* names_ = nullptr;
    debug_options debug_;
    recorder* trace_ = nullptr;
    std::size_t lane_bits_ = 0;
    bool begun_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
