#pragma once

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#include <sluice/interop/detail/block_cache.hpp>

namespace SLUICE_NAMESPACE {

/// Temporary device memory for `thrust_policy` and `call_cub`. It grows until it has served the
/// largest call, and then allocates no more. Use it from one thread at a time.
///
/// A call gets the memory of earlier calls while their kernels may still be queued, so all work
/// that uses one `scratch` must be ordered, and be over before it is destroyed. As a `per_slot`
/// object, it is.
class scratch {
public:
    /// The device memory that it holds.
    std::size_t size_bytes() const noexcept { return blocks_.size_bytes(); }

private:
    friend struct detail::scratch_allocator;

    detail::block_cache blocks_;
};

} // namespace SLUICE_NAMESPACE

#endif
#include <sluice/detail/epilogue.hpp>
