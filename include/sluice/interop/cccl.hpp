#pragma once

// Conversions between sluice's spans and memory resources, and CCCL's.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#if !__has_include(<cuda/std/span>)
#error "sluice: <cuda/std/span> was not found. It comes with the CUDA Toolkit 12.2 and later"
#endif

#include <sluice/interop/detail/cccl_resource.hpp>
#include <sluice/resource/detail/range.hpp>
#include <sluice/resource/memory_resource.hpp>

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

/// A `memory_resource` that allocates from a memory resource of CCCL or RMM, stream-ordered or not.
/// It keeps a copy of `resource`. Pass `std::ref(resource)` to share one, which must then outlive
/// all memory from it. Any thread may call it.
template <class Resource>
    requires detail::cccl_resource<std::unwrap_reference_t<Resource>>
memory_resource as_memory_resource(Resource resource) {
    const auto kept = std::make_shared<Resource>(std::move(resource));
    using reference = std::unwrap_reference_t<Resource>&;
    return {[kept](std::size_t bytes, stream_ref on) {
                return detail::allocate_from(static_cast<reference>(*kept), bytes, on);
            },
            [kept](void* memory, std::size_t bytes, stream_ref on) {
                detail::deallocate_to(static_cast<reference>(*kept), memory, bytes, on);
            }};
}

} // namespace SLUICE_NAMESPACE

#endif
#include <sluice/detail/epilogue.hpp>
