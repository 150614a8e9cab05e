#pragma once

#include <sluice/detail/backend/backend.hpp>

#include <type_traits>

namespace SLUICE_NAMESPACE::detail {

/// What may be copied between host and device byte by byte. `__half2` and `__nv_bfloat162`
/// declare copy constructors that do no more than that, so they count too.
template <class T>
concept element = std::is_trivially_copyable_v<T> || api::copies_as_bytes<std::remove_cv_t<T>>;

template <class From, class To>
concept viewable_as = std::is_convertible_v<From (*)[], To (*)[]>;

/// A view whose memory space is in its type.
template <class T, memory_kind Space>
class span_in {
public:
    using element_type = T;
    using value_type = std::remove_cv_t<T>;
    using iterator = T*;

    span_in() = default;
    /// The caller vouches for the memory space.
    SLUICE_HOST_DEVICE constexpr span_in(T* first, std::size_t count) noexcept
        : data_(first), size_(count) {}

    SLUICE_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
    SLUICE_HOST_DEVICE constexpr std::size_t size() const noexcept { return size_; }
    SLUICE_HOST_DEVICE constexpr std::size_t size_bytes() const noexcept {
        return size_ * sizeof(T);
    }
    SLUICE_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }
    SLUICE_HOST_DEVICE constexpr T* begin() const noexcept { return data_; }
    SLUICE_HOST_DEVICE constexpr T* end() const noexcept { return data_ + size_; }
    SLUICE_HOST_DEVICE constexpr T& operator[](std::size_t i) const noexcept { return data_[i]; }

    static constexpr memory_kind space = Space;

private:
    T* data_ = nullptr;
    std::size_t size_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// A view of device memory. Only device code may touch its elements.
template <detail::element T>
class device_span : public detail::span_in<T, detail::memory_kind::device> {
    using base = detail::span_in<T, detail::memory_kind::device>;

public:
    device_span() = default;
    SLUICE_HOST_DEVICE constexpr device_span(T* first, std::size_t count) noexcept
        : base(first, count) {}
    template <detail::viewable_as<T> U>
    SLUICE_HOST_DEVICE constexpr device_span(device_span<U> other) noexcept
        : base(other.data(), other.size()) {}

    SLUICE_HOST_DEVICE constexpr device_span first(std::size_t count) const noexcept {
        return {this->data(), count};
    }
    SLUICE_HOST_DEVICE constexpr device_span subspan(std::size_t offset,
                                                     std::size_t count) const noexcept {
        return {this->data() + offset, count};
    }
};

/// A view of pinned host memory.
template <detail::element T>
class pinned_span : public detail::span_in<T, detail::memory_kind::pinned> {
    using base = detail::span_in<T, detail::memory_kind::pinned>;

public:
    pinned_span() = default;
    SLUICE_HOST_DEVICE constexpr pinned_span(T* first, std::size_t count) noexcept
        : base(first, count) {}
    template <detail::viewable_as<T> U>
    SLUICE_HOST_DEVICE constexpr pinned_span(pinned_span<U> other) noexcept
        : base(other.data(), other.size()) {}

    SLUICE_HOST_DEVICE constexpr pinned_span first(std::size_t count) const noexcept {
        return {this->data(), count};
    }
    SLUICE_HOST_DEVICE constexpr pinned_span subspan(std::size_t offset,
                                                     std::size_t count) const noexcept {
        return {this->data() + offset, count};
    }
};

} // namespace SLUICE_NAMESPACE

namespace std::ranges {
template <class T>
inline constexpr bool enable_borrowed_range<sluice::device_span<T>> = true;
template <class T>
inline constexpr bool enable_borrowed_range<sluice::pinned_span<T>> = true;
} // namespace std::ranges
