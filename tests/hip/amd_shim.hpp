#pragma once

// What the tests and examples need to be built for AMD. It is included before all else.

#include <hip/hip_version.h>

// HIP 5's __syncthreads calls this, and the device libraries that reach gfx942 have dropped it.
#if defined(__HIP_DEVICE_COMPILE__) && HIP_VERSION_MAJOR == 5
__attribute__((device)) void work_item_fence(unsigned, int, int) asm("__atomic_work_item_fence");
__attribute__((device, weak)) void work_item_fence(unsigned, int, int) {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
#endif

// Some tests call CUDA themselves.
#define cudaDeviceScheduleBlockingSync hipDeviceScheduleBlockingSync
#define cudaEventCreate hipEventCreate
#define cudaEventDestroy hipEventDestroy
#define cudaEventRecord hipEventRecord
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaGetLastError hipGetLastError
#define cudaGraphDestroy hipGraphDestroy
#define cudaGraph_t hipGraph_t
#define cudaMalloc hipMalloc
#define cudaMallocManaged hipMallocManaged
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaSetDeviceFlags hipSetDeviceFlags
#define cudaStreamBeginCapture hipStreamBeginCapture
#define cudaStreamCaptureModeGlobal hipStreamCaptureModeGlobal
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamEndCapture hipStreamEndCapture
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess
#define cudaStreamLegacy                                                                           \
    hipStream_t {}
#define cudaStreamWaitEvent(stream, event) hipStreamWaitEvent(stream, event, 0)
