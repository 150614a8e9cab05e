#pragma once

#include <sluice/dag/detail/spec.hpp>

namespace SLUICE_NAMESPACE::detail {

/// What `exempt` returns.
struct exemption {
    address_range memory;
};

inline address_range range_at(const void* first, std::size_t bytes) noexcept {
    const auto begin = reinterpret_cast<std::uintptr_t>(first);
    return {begin, begin + bytes};
}

inline void* pointer_to(std::uintptr_t address) noexcept {
    return address_range{address, address}.data();
}

inline bool holds(address_range range, std::uintptr_t address) noexcept {
    return range.begin <= address && address < range.end;
}

/// It has no bytes if they do not overlap.
inline address_range intersection(address_range a, address_range b) noexcept {
    const std::uintptr_t begin = std::max(a.begin, b.begin);
    return {begin, std::max(begin, std::min(a.end, b.end))};
}

} // namespace SLUICE_NAMESPACE::detail
