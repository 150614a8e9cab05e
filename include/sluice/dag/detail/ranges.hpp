#pragma once

// From the ranges that users name to addresses.

#include <sluice/dag/detail/spec.hpp>
#include <sluice/detail/support/text.hpp>
#include <sluice/resource/detail/range.hpp>
#include <sluice/resource/detail/require.hpp>
#include <sluice/resource/error.hpp>

namespace SLUICE_NAMESPACE::detail {

template <class Range>
address_range addresses_of(Range& range) {
    const auto begin = reinterpret_cast<std::uintptr_t>(detail::data_of(range));
    return {begin, begin + byte_size(std::size(range), sizeof(value_of<Range>), "task_graph")};
}

template <class Range>
concept device_range =
    element<value_of<Range>> && std::is_convertible_v<Range&, device_span<const value_of<Range>>>;

/// A range in host memory whose elements are ranges: its tiles.
template <class Range>
concept tiled_range =
    memory_range<element_of<Range>> &&
    std::is_pointer_v<decltype(std::data(std::declval<Range&>()))> && !device_range<Range>;

template <class Range>
constexpr bool has_writable_elements() {
    if constexpr (std::is_const_v<element_of<Range>> && tiled_range<Range>)
        return has_writable_elements<element_of<Range>>();
    else
        return !std::is_const_v<element_of<Range>>;
}

/// Also a constant container of writable spans.
template <class Range>
concept writable_task_range = lasting_range<Range> && has_writable_elements<Range>();

/// A declared range, or one of its tiles at any depth.
struct range_part {
    address_range memory{};
    range_kind kind = range_kind::bytes;
    bool is_const = false;
    std::size_t element_bytes = 1;
    std::string subscript{}; ///< "[2][0]"

    range_access access(access_mode mode) const {
        if (is_const && mode != access_mode::read)
            return {memory, access_mode::read, range_kind::container};
        return {memory, mode, kind};
    }
};

template <class Range>
void add_parts(list<range_part>& parts, Range& range, const std::string& subscript, bool owned) {
    using value = value_of<Range>;
    const address_range whole = addresses_of(range);
    const int own = parts.size();
    const range_kind kind = owned            ? range_kind::owned
                            : element<value> ? range_kind::bytes
                                             : range_kind::objects;
    parts.push_back({whole, kind, std::is_const_v<element_of<Range>>, sizeof(value), subscript});
    if constexpr (tiled_range<Range>) {
        constexpr bool can_grow = requires(value& tile) { tile.resize(0); };
        for (std::size_t i = 0; i < static_cast<std::size_t>(std::size(range)); ++i) {
            const int tile = parts.size();
            add_parts(parts, data_of(range)[i], subscript + format("[%zu]", i),
                      can_grow && !element<value>);
            // The elements of a std::array or of a short string lie within the container.
            const range_part& last = parts.back();
            const bool is_inside = parts.size() == tile + 1 && last.memory.begin >= whole.begin &&
                                   last.memory.begin < whole.end;
            if (is_inside) parts.resize(tile);
            if (is_inside && element<value> && !is_view<value>) return;
            if (!owned) parts[own].kind = range_kind::container;
        }
    }
}

/// The range itself comes first.
template <class Range>
list<range_part> parts_of(Range& range) {
    list<range_part> parts;
    add_parts(parts, range, {}, false);
    return parts;
}

/// How a trace counts a copy between such ranges.
template <class From, class To>
constexpr activity copy_activity() {
    if (device_range<From>) return device_range<To> ? activity::kernel : activity::copy_out;
    return device_range<To> ? activity::copy_in : activity::staging;
}

} // namespace SLUICE_NAMESPACE::detail
