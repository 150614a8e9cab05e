#pragma once

// The delays of `debug_options::shake_seed`.

#include <sluice/detail/plan/plan.hpp>
#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/detail/support/clock.hpp>
#include <sluice/resource/stream.hpp>
#include <sluice/trace/detail/recorder.hpp>

#include <algorithm>
#include <bit>

namespace SLUICE_NAMESPACE::detail {

/// As a float or a double it is a NaN, and as an integer -1.
inline constexpr int poison_byte = 0xff;

/// Delays steps by a seed, so that a missing order spoils the result.
class step_delays {
public:
    step_delays(const plan& schedule, std::uint32_t seed) noexcept : plan_(schedule), seed_(seed) {
        if (seed != 0)
            lane_bits_ =
                std::bit_width(static_cast<unsigned>(std::max(0, schedule.lane_count() - 1)));
    }

    void delay_stream(const step_instance& what, stream_ref on) const {
        if (const std::uintptr_t delay = delay_of(what); delay != 0)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is the number itself.
            require(api::launch_host(on, &sleep_on_stream, reinterpret_cast<void*>(delay)),
                    "shaking a lane");
    }

    void delay_thread(const step_instance& what) const {
        if (const std::uintptr_t delay = delay_of(what); delay != 0) sleep(delay);
    }

private:
    // A delay is one number, in microseconds: a time on the clock to wait for, times this, plus a
    // lag after that. CUDA runs host functions in series, so waits for a time overlap; lags add up.
    static constexpr std::uintptr_t longest_lag = 1024;

    static void sleep(std::uintptr_t delay) {
        const std::uintptr_t not_before = delay / longest_lag;
        sleep_for(std::max(0.0, 1e-6 * static_cast<double>(not_before) - now()) +
                  1e-6 * static_cast<double>(delay % longest_lag));
    }

    static void sleep_on_stream(void* delay) { sleep(reinterpret_cast<std::uintptr_t>(delay)); }

    std::uintptr_t delay_of(const step_instance& what) const noexcept {
        if (seed_ == 0) return 0;
        const std::uint64_t draw =
            scramble(scramble(seed_, what.pass), static_cast<std::uint64_t>(what.step));
        const std::uintptr_t lag = 300 + draw % 300;
        const int lane = plan_.steps[what.step].lane;
        if (!plan_.repeats) return lags_in_run(lane, what.pass) ? lag : 0;
        // The whole first pass is late, so that even in a run of one chunk, work that is on the
        // wrong stream comes before what it needs.
        const std::uintptr_t late_start =
            what.pass == 0 ? static_cast<std::uintptr_t>(1e6 * now() + 1000) * longest_lag : 0;
        if (lane == slowest_lane(what.pass)) return late_start + lag;
        return late_start + (draw % 8 == 0 ? 1 + (draw >> 8) % 100 : 0);
    }

    // The lanes take turns, for eight passes each, so that one seed tries each as the slowest.
    int slowest_lane(std::size_t pass) const noexcept {
        const std::size_t turn = seed_ + pass / 8;
        return plan_.steps[static_cast<int>(turn % static_cast<std::size_t>(plan_.steps.size()))]
            .lane;
    }

    // A graph has one pass a run, and up to hundreds of lanes. Half of them lag, chosen by one bit
    // of their number, so that 2 log2(lanes) runs in a row put each lane behind each other one.
    bool lags_in_run(int lane, std::size_t run) const noexcept {
        if (lane_bits_ == 0) return true;
        const std::size_t turn = seed_ + run;
        return (static_cast<std::size_t>(lane) >> (turn / 2 % lane_bits_)) % 2 == turn % 2;
    }

    const plan& plan_;
    std::uint32_t seed_;
    std::size_t lane_bits_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
