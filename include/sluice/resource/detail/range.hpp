#pragma once

// What `copy`, `fill`, `for_each` and bindings accept.

#include <sluice/resource/span.hpp>

#include <utility>

namespace SLUICE_NAMESPACE::detail {

template <class T>
constexpr T* raw_pointer(T* pointer) noexcept {
    return pointer;
}
/// Thrust's containers hand out wrapped pointers.
template <class Wrapped>
    requires std::is_pointer_v<decltype(std::declval<const Wrapped&>().get())>
constexpr auto raw_pointer(const Wrapped& pointer) noexcept {
    return pointer.get();
}

template <class Range>
using pointer_of = decltype(detail::raw_pointer(std::data(std::declval<Range&>())));

/// With its const, if it has one.
template <class Range>
using element_of = std::remove_pointer_t<pointer_of<Range>>;

template <class Range>
using value_of = std::remove_cv_t<element_of<Range>>;

template <class Range>
concept memory_range = requires(Range& range) {
    typename pointer_of<Range>;
    std::size(range);
};

/// True of types that own no memory. interop/ adds to it.
template <class Range>
inline constexpr bool is_view = std::ranges::enable_borrowed_range<Range>;

/// A forwarded argument whose memory outlives the full expression: anything but an owning
/// temporary.
template <class Range>
concept lasting_range = memory_range<Range> &&
                        (std::is_lvalue_reference_v<Range> || is_view<std::remove_cvref_t<Range>>);

template <class Range>
concept writable_range = lasting_range<Range> && !std::is_const_v<element_of<Range>>;

template <memory_range Range>
constexpr pointer_of<Range> data_of(Range& range) noexcept {
    return detail::raw_pointer(std::data(range));
}

/// What `for_each` calls. Whether it takes an index is left to the kernel:
/// host code cannot ask a `__device__` lambda.
template <class Function>
concept kernel_function = std::is_class_v<Function> && std::is_copy_constructible_v<Function>;

} // namespace SLUICE_NAMESPACE::detail
