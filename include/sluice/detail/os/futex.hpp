#pragma once

// By hand, because std::atomic::wait has no time limit, and shares counters between waiters, which
// hides races from ThreadSanitizer.

#include <sluice/detail/config.hpp>

#include <atomic>
#include <climits>
#include <cstdint>

#if defined(SLUICE_DETAIL_LINUX)
#include <ctime>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#else
#include <chrono>
#include <condition_variable>
#include <mutex>
#endif

namespace SLUICE_NAMESPACE::detail {

inline constexpr double no_time_limit = -1;

#if defined(SLUICE_DETAIL_LINUX)

using futex_word = std::atomic<std::uint32_t>;

/// Sleeps while `word` holds `seen`. It may return early, and it orders no memory.
inline void futex_wait(const futex_word& word, std::uint32_t seen,
                       double seconds = no_time_limit) noexcept {
    const auto whole = static_cast<std::time_t>(seconds);
    const timespec limit{whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, seconds < 0 ? nullptr : &limit, nullptr, 0);
}

inline void futex_wake(const futex_word& word, int sleepers = INT_MAX) noexcept {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, sleepers, nullptr, nullptr, 0);
}

#else

struct futex_word : std::atomic<std::uint32_t> {
    using atomic::atomic;
    using atomic::operator=;

    mutable std::mutex mutex;
    mutable std::condition_variable woken;
};

inline void futex_wait(const futex_word& word, std::uint32_t seen,
                       double seconds = no_time_limit) noexcept {
    std::unique_lock lock(word.mutex);
    if (word.load(std::memory_order_relaxed) != seen) return;
    if (seconds < 0)
        word.woken.wait(lock);
    else
        word.woken.wait_for(lock, std::chrono::duration<double>(seconds));
}

inline void futex_wake(const futex_word& word, int sleepers = INT_MAX) noexcept {
    const std::scoped_lock lock(word.mutex);
    sleepers == 1 ? word.woken.notify_one() : word.woken.notify_all();
}

#endif

/// Lets the core's other hardware thread run for a moment, inside a spin.
inline void spin_pause() noexcept {
#if defined(SLUICE_DETAIL_X86_ASSEMBLY)
    asm volatile("pause; pause; pause; pause");
#elif defined(SLUICE_DETAIL_ARM_ASSEMBLY)
    asm volatile("yield");
#endif
}

} // namespace SLUICE_NAMESPACE::detail
