#pragma once

#include <sluice/detail/config.hpp>

#include <chrono>
#include <thread>

namespace SLUICE_NAMESPACE::detail {

/// Seconds on the steady clock.
inline double now() noexcept {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

/// At least so long. MinGW's own sleep rounds down to milliseconds.
inline void sleep_for(double seconds) {
    for (const double end = now() + seconds; seconds > 0; seconds = end - now())
        std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

} // namespace SLUICE_NAMESPACE::detail
