#pragma once

#include <sluice/resource/detail/span_in.hpp>

#include <span>

namespace SLUICE_NAMESPACE {

/// A view of device memory, with `data`, `size`, `size_bytes`, `empty`, `begin`, `end` and `[]` as
/// in `std::span`. Only device code may touch its elements.
template <detail::element T>
class device_span : public detail::span_in<T, detail::memory_kind::device> {
    using base = detail::span_in<T, detail::memory_kind::device>;

public:
    /// An empty view.
    device_span() = default;
    /// `count` elements from `first` on. You vouch that they are in device memory.
    SLUICE_HOST_DEVICE constexpr device_span(T* first, std::size_t count) noexcept
        : base(first, count) {}
    /// From a view of the same elements without `const`.
    template <detail::viewable_as<T> U>
    SLUICE_HOST_DEVICE constexpr device_span(device_span<U> other) noexcept
        : base(other.data(), other.size()) {}

    /// The first `count` elements, unchecked.
    SLUICE_HOST_DEVICE constexpr device_span first(std::size_t count) const noexcept {
        return {this->data(), count};
    }
    /// `count` elements from `offset` on, unchecked.
    SLUICE_HOST_DEVICE constexpr device_span subspan(std::size_t offset,
                                                     std::size_t count) const noexcept {
        return {this->data() + offset, count};
    }
};

/// A view of pinned host memory, with `data`, `size`, `size_bytes`, `empty`, `begin`, `end` and
/// `[]` as in `std::span`.
template <detail::element T>
class pinned_span : public detail::span_in<T, detail::memory_kind::pinned> {
    using base = detail::span_in<T, detail::memory_kind::pinned>;

public:
    /// An empty view.
    pinned_span() = default;
    /// `count` elements from `first` on. You vouch that they are in pinned memory.
    SLUICE_HOST_DEVICE constexpr pinned_span(T* first, std::size_t count) noexcept
        : base(first, count) {}
    /// From a view of the same elements without `const`.
    template <detail::viewable_as<T> U>
    SLUICE_HOST_DEVICE constexpr pinned_span(pinned_span<U> other) noexcept
        : base(other.data(), other.size()) {}

    /// The first `count` elements, unchecked.
    SLUICE_HOST_DEVICE constexpr pinned_span first(std::size_t count) const noexcept {
        return {this->data(), count};
    }
    /// `count` elements from `offset` on, unchecked.
    SLUICE_HOST_DEVICE constexpr pinned_span subspan(std::size_t offset,
                                                     std::size_t count) const noexcept {
        return {this->data() + offset, count};
    }
};

} // namespace SLUICE_NAMESPACE

/// @cond
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the standard invites these specialisations.
namespace std::ranges {
template <class T>
inline constexpr bool enable_borrowed_range<sluice::device_span<T>> = true;
template <class T>
inline constexpr bool enable_borrowed_range<sluice::pinned_span<T>> = true;
} // namespace std::ranges
/// @endcond
