#pragma once

// By hand, because std::atomic::wait has no time limit, and shares counters between waiters, which
// hides races from ThreadSanitizer.

#include <sluice/detail/config.hpp>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace SLUICE_NAMESPACE::detail {

using futex_word = std::atomic<std::uint32_t>;

inline constexpr double no_time_limit = -1;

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

/// Lets the core's other hardware thread run for a moment, inside a spin.
inline void spin_pause() noexcept {
#if defined(__x86_64__)
    asm volatile("pause; pause; pause; pause");
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

} // namespace SLUICE_NAMESPACE::detail
