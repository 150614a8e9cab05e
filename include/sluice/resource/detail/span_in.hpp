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

    /// The first element.
    SLUICE_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
    /// The number of elements.
    SLUICE_HOST_DEVICE constexpr std::size_t size() const noexcept { return size_; }
    /// The size in bytes.
    SLUICE_HOST_DEVICE constexpr std::size_t size_bytes() const noexcept {
        return size_ * sizeof(T);
    }
    /// Whether it has no elements.
    SLUICE_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }
    /// The first element.
    SLUICE_HOST_DEVICE constexpr T* begin() const noexcept { return data_; }
    /// One past the last element.
    SLUICE_HOST_DEVICE constexpr T* end() const noexcept { return data_ + size_; }
    /// Element `i`, unchecked.
    SLUICE_HOST_DEVICE constexpr T& operator[](std::size_t i) const noexcept { return data_[i]; }

    static constexpr memory_kind space = Space;

private:
    T* data_ = nullptr;
    std::size_t size_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
