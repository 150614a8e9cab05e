#pragma once

#include <cerrno>
#include <cstdint>
#include <ctime>

namespace sluice::detail {

/// The monotonic clock. <chrono> adds 0.7 s to every nvcc run.
inline std::int64_t now_ns() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

inline double to_seconds(std::int64_t ns) noexcept { return 1e-9 * static_cast<double>(ns); }

inline double now() noexcept { return to_seconds(now_ns()); }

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
