#pragma once

// Counts the program's calls of the CUDA runtime, Thrust's and CUB's included. The linker sends
// them here.

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstddef>

namespace runtime_calls {

inline std::atomic<int> allocations{0};
inline std::atomic<int> device_waits{0}; ///< A free counts, for it may wait for the device.
inline std::atomic<int> stream_waits{0};

} // namespace runtime_calls

#define COUNT_CALLS(counter, name, parameters, arguments)                                          \
    extern "C" cudaError_t __real_##name parameters;                                               \
    extern "C" [[gnu::used]] inline cudaError_t __wrap_##name parameters {                         \
        ++runtime_calls::counter;                                                                  \
        return __real_##name arguments;                                                            \
    }

COUNT_CALLS(allocations, cudaMalloc, (void** p, std::size_t n), (p, n))
COUNT_CALLS(allocations, cudaMallocAsync, (void** p, std::size_t n, cudaStream_t s), (p, n, s))
COUNT_CALLS(allocations, cudaMallocFromPoolAsync,
            (void** p, std::size_t n, cudaMemPool_t pool, cudaStream_t s), (p, n, pool, s))
COUNT_CALLS(allocations, cudaMallocManaged, (void** p, std::size_t n, unsigned f), (p, n, f))
COUNT_CALLS(allocations, cudaMallocHost, (void** p, std::size_t n), (p, n))
COUNT_CALLS(allocations, cudaHostAlloc, (void** p, std::size_t n, unsigned f), (p, n, f))
COUNT_CALLS(allocations, cudaHostRegister, (void* p, std::size_t n, unsigned f), (p, n, f))
COUNT_CALLS(device_waits, cudaFree, (void* p), (p))
COUNT_CALLS(device_waits, cudaFreeHost, (void* p), (p))
COUNT_CALLS(device_waits, cudaDeviceSynchronize, (), ())
COUNT_CALLS(stream_waits, cudaStreamSynchronize, (cudaStream_t s), (s))
COUNT_CALLS(stream_waits, cudaEventSynchronize, (cudaEvent_t e), (e))

#undef COUNT_CALLS
