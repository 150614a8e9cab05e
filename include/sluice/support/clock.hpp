#pragma once

#include <cerrno>
#include <ctime>

namespace sluice::detail {

/// Seconds on the monotonic clock. <chrono> adds 0.7 s to every nvcc run.
inline double now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

inline timespec to_timespec(double seconds) noexcept {
    const auto whole = static_cast<std::time_t>(seconds);
    return {whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
}

inline void sleep_for(double seconds) noexcept {
    timespec left = to_timespec(seconds);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

} // namespace sluice::detail
