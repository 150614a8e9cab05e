#pragma once

// From the ranges that users name to addresses.

#include <sluice/dag/detail/spec.hpp>
#include <sluice/resource/detail/range.hpp>
#include <sluice/resource/error.hpp>

namespace SLUICE_NAMESPACE::detail {

template <class Range>
address_range addresses_of(Range& range) {
    const auto begin = reinterpret_cast<std::uintptr_t>(detail::data_of(range));
    return {begin, begin + byte_size(std::size(range), sizeof(value_of<Range>), "task_graph")};
}

/// How a trace counts a copy between such ranges.
template <class From, class To>
constexpr activity copy_activity() {
    constexpr bool from_device = std::is_convertible_v<From&, device_span<const value_of<From>>>;
    constexpr bool to_device = std::is_convertible_v<To&, device_span<const value_of<To>>>;
    if (from_device) return to_device ? activity::kernel : activity::copy_out;
    return to_device ? activity::copy_in : activity::staging;
}

} // namespace SLUICE_NAMESPACE::detail
