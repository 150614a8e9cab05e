#pragma once

#include <sluice/support/clock.hpp>
#include <sluice/support/thread.hpp>

namespace sluice::detail {

/// Something to wait for by spinning first and sleeping later.
class doorbell {
public:
    std::uint32_t rings() const noexcept { return rings_.load(); }

    void ring(int wakes = INT_MAX) noexcept {
        rings_.fetch_add(1);
        if (wakes != 0) wake(wakes);
    }

    /// Passes a ring on to more sleepers.
    void wake(int count) noexcept {
        if (sleepers_.load() != 0) futex_wake(rings_, count);
    }

    /// Returns once it has rung since `seen` was read, or the time is up.
    void sleep(std::uint32_t seen, double seconds = forever) noexcept {
        sleepers_.fetch_add(1);
        futex_wait(rings_, seen, seconds);
        sleepers_.fetch_sub(1);
    }

private:
    futex_word rings_{0};
    futex_word sleepers_{0};
};

/// Waits between two looks at a driver: it spins while news is likely soon, and then sleeps.
class patience {
public:
    void reset() noexcept { since_ = 0; }

    void wait(doorbell& bell, std::uint32_t seen, bool awaits_device) noexcept {
        const double time = now();
        if (since_ == 0) since_ = time;
        if (time - since_ < 100e-6)
            spin_pause();
        else if (time - since_ < 1e-3)
            sched_yield();
        else
            bell.sleep(seen, awaits_device ? 50e-6 : forever);
    }

private:
    double since_ = 0;
};

} // namespace sluice::detail
