#pragma once

// Lets HIP 5.2's headers for the NVIDIA platform compile with CUDA 13, and adds what they lack of
// AMD's. It is included before all else, to run the tests on an NVIDIA card.

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

// What CUDA has dropped or changed. Nothing here calls the parts of HIP that these make compile.
struct older_device_properties : cudaDeviceProp {
    int clockRate, memoryClockRate, computeMode, cooperativeMultiDeviceLaunch,
        kernelExecTimeoutEnabled;
};
template <class, int, cudaTextureReadMode>
struct texture;
#define cudaDeviceProp older_device_properties
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaBindTextureToArray(...) cudaErrorNotSupported
#define cudaUnbindTexture(...) cudaErrorNotSupported
#define cudaGraphAddDependencies(...) cudaErrorNotSupported
#define cudaGraphRemoveDependencies(...) cudaErrorNotSupported
#define cudaGraphGetEdges(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependencies(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependentNodes(...) cudaErrorNotSupported
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED

// These have gained a parameter for the data of edges.
#define cudaStreamGetCaptureInfo_v2(stream, state, id, graph, nodes, count)                        \
    cudaStreamGetCaptureInfo(stream, state, id, graph, nodes, nullptr, count)
#define cudaStreamUpdateCaptureDependencies(stream, nodes, count, flags)                           \
    cudaStreamUpdateCaptureDependencies(stream, nodes, nullptr, count, flags)

#include <hip/hip_runtime_api.h>

#undef cudaDeviceProp

#define hipHostRegisterReadOnly cudaHostRegisterReadOnly
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipMemPoolAttrUsedMemCurrent cudaMemPoolAttrUsedMemCurrent

inline hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    return hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(mode));
}

inline hipError_t get_any_attribute(int* value, hipDeviceAttribute_t which, int device) {
    if (which != hipDeviceAttributeCanUseHostPointerForRegisteredMem)
        return hipDeviceGetAttribute(value, which, device);
    return hipCUDAErrorTohipError(
        cudaDeviceGetAttribute(value, cudaDevAttrCanUseHostPointerForRegisteredMem, device));
}
#define hipDeviceGetAttribute get_any_attribute

// It shows these only to nvcc.
#if !defined(__CUDACC__)
#define FORWARD_TO_CUDA(name)                                                                      \
    template <class... Arguments>                                                                  \
    hipError_t hip##name(Arguments... arguments) {                                                 \
        return hipCUDAErrorTohipError(cuda##name(arguments...));                                   \
    }
FORWARD_TO_CUDA(StreamBeginCapture)
FORWARD_TO_CUDA(StreamEndCapture)
FORWARD_TO_CUDA(StreamIsCapturing)
FORWARD_TO_CUDA(StreamGetCaptureInfo)
FORWARD_TO_CUDA(GraphAddHostNode)
FORWARD_TO_CUDA(GraphInstantiateWithFlags)
FORWARD_TO_CUDA(GraphLaunch)
FORWARD_TO_CUDA(GraphDestroy)
FORWARD_TO_CUDA(GraphExecDestroy)
#undef FORWARD_TO_CUDA
#define hipStreamGetCaptureInfo_v2(a, b, c, d, e, f)                                               \
    hipCUDAErrorTohipError(cudaStreamGetCaptureInfo_v2(a, b, c, d, e, f))
#define hipStreamUpdateCaptureDependencies(a, b, c, d)                                             \
    hipCUDAErrorTohipError(cudaStreamUpdateCaptureDependencies(a, b, c, d))
#endif
