#pragma once

// Conversions between sluice's spans and `cuda::std::span`.

#if !__has_include(<cuda/std/span>)
#error "sluice: <cuda/std/span> was not found. It comes with the CUDA Toolkit 12.2 and later"
#endif

#include <sluice/resource/detail/range.hpp>

#include <cuda/std/span>

#include <cstddef>

namespace SLUICE_NAMESPACE::detail {

template <class T, std::size_t Extent>
inline constexpr bool is_view<::cuda::std::span<T, Extent>> = true;

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// From a `device_span` or a `pinned_span`.
template <detail::element T, detail::memory_kind Space>
SLUICE_HOST_DEVICE constexpr ::cuda::std::span<T>
as_cuda_span(detail::span_in<T, Space> elements) noexcept {
    return {elements.data(), elements.size()};
}

/// The caller vouches that the elements are in device memory.
template <detail::element T, std::size_t Extent>
SLUICE_HOST_DEVICE constexpr device_span<T>
as_device_span(::cuda::std::span<T, Extent> elements) noexcept {
    return {elements.data(), elements.size()};
}

/// The caller vouches that the elements are in pinned memory.
template <detail::element T, std::size_t Extent>
SLUICE_HOST_DEVICE constexpr pinned_span<T>
as_pinned_span(::cuda::std::span<T, Extent> elements) noexcept {
    return {elements.data(), elements.size()};
}

} // namespace SLUICE_NAMESPACE
