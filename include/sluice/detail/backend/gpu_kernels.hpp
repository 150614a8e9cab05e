#pragma once

// The part of the CUDA and HIP back ends that runs on the device.

#include <sluice/detail/backend/gpu.hpp>

namespace SLUICE_NAMESPACE::detail::api {

/// Adds to a counter that many device threads share, and returns what it held.
template <class Count>
SLUICE_HOST_DEVICE Count fetch_add(Count* counter, Count amount) {
#if defined(SLUICE_DETAIL_DEVICE_CODE)
    return atomicAdd(counter, amount);
#else
    return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

#if defined(SLUICE_DETAIL_GPU_COMPILER)

#if defined(__HIP_PLATFORM_AMD__)
inline constexpr std::size_t most_threads_a_launch = std::size_t{1} << 31; // It counts in 32 bits.
#else
inline constexpr std::size_t most_threads_a_launch = std::size_t{1} << 38;
#endif

template <class Function>
__global__ void each_index(std::size_t count, Function function) {
    const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
    for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride)
        function(i);
}

template <class Function>
status launch_each(stream_handle stream, std::size_t count, Function& function) {
    constexpr unsigned threads = 256;
    constexpr std::size_t most_blocks = most_threads_a_launch / threads;
    const std::size_t blocks = (count - 1) / threads + 1;
    void* arguments[] = {&count, &function};
    // Unlike <<<>>>, this call returns its own result, and not some earlier call's.
    return returned(SLUICE_DETAIL_GPU(LaunchKernel)(
        reinterpret_cast<const void*>(&each_index<Function>),
        dim3(static_cast<unsigned>(blocks < most_blocks ? blocks : most_blocks)), dim3(threads),
        arguments, 0, stream));
}

#else

template <class Function>
status launch_each(stream_handle, std::size_t, Function&) {
    static_assert(sizeof(Function) == 0,
                  "sluice: for_each and transform launch a kernel, so this file must be "
                  "compiled " SLUICE_DETAIL_HOW_TO_COMPILE_KERNELS
                  ", or be linked to sluice::host");
    return status_code::not_supported;
}

#endif

} // namespace SLUICE_NAMESPACE::detail::api
