#pragma once

// Memory from the resources of CCCL and RMM. It is apart from cccl.hpp, since CCCL's streams take
// long to compile.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#if !__has_include(<cuda/stream>) && !__has_include(<cuda/stream_ref>)
#error "sluice: CCCL's stream_ref was not found. It comes with the CUDA Toolkit 12.2 and later"
#endif

#include <sluice/interop/detail/cccl_resource.hpp>
#include <sluice/resource/memory_resource.hpp>

namespace SLUICE_NAMESPACE {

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
