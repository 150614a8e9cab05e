#pragma once

// Conversions between sluice's spans and `cuda::std::span`.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#if !__has_include(<cuda/std/span>)
#error "sluice: <cuda/std/span> was not found. It comes with the CUDA Toolkit 12.2 and later"
#endif

#include <sluice/resource/detail/range.hpp>

#include <cuda/std/span>

namespace SLUICE_NAMESPACE {

/// @cond
template <class T, std::size_t Extent>
inline constexpr bool detail::is_view<::cuda::std::span<T, Extent>> = true;
/// @endcond

/// The elements of a `device_span` or a `pinned_span`, as a `cuda::std::span`.
template <detail::element T, detail::memory_kind Space>
SLUICE_HOST_DEVICE constexpr ::cuda::std::span<T>
as_cuda_span(detail::span_in<T, Space> elements) noexcept {
    return {elements.data(), elements.size()};
}

/// The same elements as a `device_span`. The caller vouches that they are in device memory.
template <detail::element T, std::size_t Extent>
SLUICE_HOST_DEVICE constexpr device_span<T>
as_device_span(::cuda::std::span<T, Extent> elements) noexcept {
    return {elements.data(), elements.size()};
}

/// The same elements as a `pinned_span`. The caller vouches that they are in pinned memory.
template <detail::element T, std::size_t Extent>
SLUICE_HOST_DEVICE constexpr pinned_span<T>
as_pinned_span(::cuda::std::span<T, Extent> elements) noexcept {
    return {elements.data(), elements.size()};
}

} // namespace SLUICE_NAMESPACE

#endif
#include <sluice/detail/epilogue.hpp>
