#pragma once

#include <sluice/resource/detail/allocator_pair.hpp>

namespace SLUICE_NAMESPACE {

/// Your own allocator, for buffers and a pipeline's slots. Copies share its functions, and so does
/// all memory that came from it. `as_memory_resource` makes one of a CCCL or RMM resource.
/// Any thread may copy it. Its functions are called by whichever thread makes or frees the memory.
class memory_resource {
public:
    /// `allocate(bytes, stream)` returns memory that is aligned to 256 bytes and usable in the
    /// order of `stream`, whose device is current. When it has none it returns null or throws
    /// `std::bad_alloc`. `deallocate(memory, bytes, stream)` takes the memory back in the order of
    /// `stream`, where work on it may still be queued, and must not throw.
    /// @throws error if a function is null.
    template <class Allocate, class Deallocate>
        requires std::is_invocable_r_v<void*, Allocate&, std::size_t, stream_ref> &&
                 std::is_invocable_v<Deallocate&, void*, std::size_t, stream_ref>
    memory_resource(Allocate allocate, Deallocate deallocate) {
        if (detail::is_null(allocate) || detail::is_null(deallocate))
            detail::refuse("memory_resource", "a function is null; pass both");
        functions_ = std::make_shared<detail::allocator_pair>(
            detail::allocator_pair::allocate_function(std::move(allocate)),
            detail::allocator_pair::deallocate_function(std::move(deallocate)));
    }

    /// Shares the functions of `other`. A move does the same.
    memory_resource(const memory_resource& other) = default;
    /// Shares the functions of `other`.
    memory_resource& operator=(const memory_resource& other) = default;

private:
    friend struct detail::allocator_access;

    detail::shared_allocator functions_;
};

} // namespace SLUICE_NAMESPACE
