#pragma once

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#if defined(SLUICE_HOST_BACKEND)
#error "sluice: Thrust's policy launches CUDA kernels, so link sluice::sluice and not sluice::host"
#elif defined(SLUICE_HIP_BACKEND)
#error "sluice: thrust_policy is for CUDA. With rocThrust, use thrust::hip::par.on(stream.get())"
#endif

#include <sluice/interop/scratch.hpp>

#include <thrust/system/cuda/execution_policy.h>

namespace SLUICE_NAMESPACE {

/// An execution policy that runs on `on`, takes its temporary memory from `storage`, and waits for
/// the stream only where an algorithm returns a value to the host. The stream's device must be
/// current, as it is in a stage. Algorithms throw `error` if the memory cannot be had.
inline auto thrust_policy(stream_ref on, scratch& storage, call_site where = call_site::current()) {
    return thrust::cuda::par_nosync(detail::scratch_allocator::of(storage, on, where))
        .on(native_stream{on});
}

} // namespace SLUICE_NAMESPACE

#endif
#include <sluice/detail/epilogue.hpp>
