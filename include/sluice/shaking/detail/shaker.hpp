#pragma once

// What `debug_options::shake_seed` turns on.

#include <sluice/detail/plan/plan.hpp>
#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/detail/support/clock.hpp>
#include <sluice/engine/arena.hpp>
#include <sluice/observer/detail/seed.hpp>
#include <sluice/resource/copy.hpp>
#include <sluice/resource/stream.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace SLUICE_NAMESPACE::detail {

/// Makes hidden bugs show. It delays steps by a seed, so that a missing order spoils the result. It
/// poisons memory that a step must not rely on, and checks the guards around each buffer.
class shaker final : public observer {
public:
    shaker(const plan& schedule, std::uint32_t seed) noexcept
        : plan_(schedule), seed_(seed),
          lane_bits_(
              std::bit_width(static_cast<unsigned>(std::max(0, schedule.lane_count() - 1)))) {}

    void begin_run(const observed_run& run) override {
        names_ = &run.names;
        memory_ = run.memory;
        for (const arena& each : arenas()) {
            for (const arena::region& region : each.guarded_regions())
                for (char* const guard : guards_of(each, region))
                    set_bytes(each.stream(), guard, guard_byte, arena::guard_bytes);
            each.stream().sync();
        }
    }

    void begin_device_step(const step_instance& what, stream_ref on) override {
        for (const std::span<char> memory : stale_at(what))
            set_bytes(on, memory.data(), poison_byte, memory.size());
        begin_foreign_step(what, on);
    }

    void begin_host_step(const step_instance& what) const override {
        if (const std::uintptr_t delay = delay_of(what); delay != 0) sleep(delay);
        for (const std::span<char> memory : stale_at(what))
            std::fill(memory.begin(), memory.end(), static_cast<char>(poison_byte));
    }

    void begin_foreign_step(const step_instance& what, stream_ref on) const override {
        if (const std::uintptr_t delay = delay_of(what); delay != 0)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is the number itself.
            require(api::launch_host(on, &sleep_on_stream, reinterpret_cast<void*>(delay)),
                    "shaking a lane");
    }

    void end_foreign_step(stream_ref on,
                          const list<std::span<char>>& released) const noexcept override {
        for (const std::span<char> memory : released)
            api::set_bytes(on, memory.data(), poison_byte, memory.size());
    }

    void streams_are_idle() override {
        for (const arena& each : arenas())
            for (const arena::region& region : each.guarded_regions())
                for (const char* const guard : guards_of(each, region))
                    if (!is_intact(each.stream(), guard))
                        refuse("run",
                               "a step wrote outside '%s'; stay within its span. With debug.serial "
                               "set too, the error names the step",
                               names_->buffers[region.owner].c_str());
    }

private:
    static constexpr unsigned char guard_byte = 0xa5;

    std::span<const arena> arenas() const noexcept {
        return memory_ != nullptr ? memory_->arenas() : std::span<const arena>();
    }

    list<std::span<char>> stale_at(const step_instance& what) const {
        return memory_ != nullptr ? memory_->stale_at(what) : list<std::span<char>>();
    }

    static std::array<char*, 2> guards_of(const arena& owner,
                                          const arena::region& region) noexcept {
        char* const first = owner.base() + region.offset;
        return {first - arena::guard_bytes, first + region.bytes};
    }

    static bool is_intact(stream_ref on, const char* guard) {
        unsigned char seen[arena::guard_bytes];
        copy_bytes(on, seen, guard, sizeof seen);
        const status result = drain(on); // It must not return while `seen` is being written.
        require(result, "reading guard bytes");
        return seen[0] == guard_byte && std::memcmp(seen, seen + 1, sizeof seen - 1) == 0;
    }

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
        const std::size_t round = seed_ + pass / 8;
        return plan_.steps[static_cast<int>(round % static_cast<std::size_t>(plan_.steps.size()))]
            .lane;
    }

    // A graph has one pass a run, and up to hundreds of lanes. Half of them lag, chosen by one bit
    // of their number, so that 2 log2(lanes) runs in a row put each lane behind each other one.
    bool lags_in_run(int lane, std::size_t run) const noexcept {
        if (lane_bits_ == 0) return true;
        const std::size_t round = seed_ + run;
        return (static_cast<std::size_t>(lane) >> (round / 2 % lane_bits_)) % 2 == round % 2;
    }

    const plan& plan_;
    std::uint32_t seed_;
    std::size_t lane_bits_;
    const named_plan* names_ = nullptr;
    const run_memory* memory_ = nullptr;
};

// NOLINTNEXTLINE(misc-definitions-in-headers)
SLUICE_DETAIL_ENTRY std::unique_ptr<observer> make_shaker(const plan& schedule,
                                                          std::uint32_t seed) {
    return std::unique_ptr<observer>(new shaker(schedule, seed));
}

} // namespace SLUICE_NAMESPACE::detail
