#pragma once

// CCCL 3.1 renamed the calls of a memory resource. Resources of either age are taken by their
// members, since CCCL's own concepts know only one, and before 3.1 exist only behind a macro.

#include <sluice/resource/detail/memory_block.hpp>

#if __has_include(<cuda/stream>)
#include <cuda/stream>
#else
#include <cuda/stream_ref>
#endif

#include <functional>

#if (!defined(CCCL_VERSION) || CCCL_VERSION < 2004000) &&                                          \
    !defined(LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
#error "sluice: this CCCL has stream_ref only with -DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"
#endif

namespace SLUICE_NAMESPACE::detail {

template <class R>
concept ordered_resource = requires(R& from, ::cuda::stream_ref on, std::size_t n) {
    from.deallocate(on, from.allocate(on, n, n), n, n);
};
template <class R>
concept older_ordered_resource = requires(R& from, ::cuda::stream_ref on, std::size_t n) {
    from.deallocate_async(from.allocate_async(n, n, on), n, n, on);
};
template <class R>
concept blocking_resource =
    requires(R& from, std::size_t n) { from.deallocate_sync(from.allocate_sync(n, n), n, n); };
template <class R>
concept older_blocking_resource =
    requires(R& from, std::size_t n) { from.deallocate(from.allocate(n, n), n, n); };

template <class R>
concept cccl_resource = ordered_resource<R> || older_ordered_resource<R> || blocking_resource<R> ||
                        older_blocking_resource<R>;

template <cccl_resource Resource>
void* call_allocate(Resource& from, std::size_t bytes, stream_ref on) {
    [[maybe_unused]] const ::cuda::stream_ref theirs(static_cast<native_stream>(on));
    if constexpr (ordered_resource<Resource>)
        return from.allocate(theirs, bytes, least_alignment);
    else if constexpr (older_ordered_resource<Resource>)
        return from.allocate_async(bytes, least_alignment, theirs);
    else if constexpr (blocking_resource<Resource>)
        return from.allocate_sync(bytes, least_alignment);
    else
        return from.allocate(bytes, least_alignment);
}

template <cccl_resource Resource>
void* allocate_from(Resource& from, std::size_t bytes, stream_ref on) {
#if defined(CCCL_VERSION) && CCCL_VERSION >= 3002000
    try {
        return call_allocate(from, bytes, on);
    } catch (const ::cuda::cuda_error& failed) { // How CCCL's own pools say that they are full.
        if (static_cast<int>(failed.status()) != status_code::out_of_memory) throw;
        return nullptr;
    }
#else
    return call_allocate(from, bytes, on);
#endif
}

template <cccl_resource Resource>
void deallocate_to(Resource& to, void* memory, std::size_t bytes, stream_ref on) {
    [[maybe_unused]] const ::cuda::stream_ref theirs(static_cast<native_stream>(on));
    if constexpr (ordered_resource<Resource>) {
        to.deallocate(theirs, memory, bytes, least_alignment);
    } else if constexpr (older_ordered_resource<Resource>) {
        to.deallocate_async(memory, bytes, least_alignment, theirs);
    } else {
        api::sync_stream(on); // It may hand the memory out again at once.
        if constexpr (blocking_resource<Resource>)
            to.deallocate_sync(memory, bytes, least_alignment);
        else
            to.deallocate(memory, bytes, least_alignment);
    }
}

} // namespace SLUICE_NAMESPACE::detail
