#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>
#include <cstdint>

namespace SLUICE_NAMESPACE::detail {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

template <class T>
constexpr T divide_up(T value, T divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}
template <class T>
constexpr T round_up(T value, T multiple) {
    return divide_up(value, multiple) * multiple;
}

/// SplitMix64's output function (Steele, Lea and Flood, 2014): a seed and a counter become noise.
constexpr std::uint64_t scramble(std::uint64_t seed, std::uint64_t counter) {
    std::uint64_t bits = seed + 0x9e3779b97f4a7c15 * (counter + 1);
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

} // namespace SLUICE_NAMESPACE::detail
