#pragma once

// Includes CUDA's runtime or HIP's, and says what is compiling this file.
//
//   SLUICE_DETAIL_GPU(Name)      cudaName or hipName
//   SLUICE_DETAIL_GPU_COMPILER   defined if this file can have kernels
//   SLUICE_DETAIL_DEVICE_CODE    defined while it is compiled for the device

#if defined(__CUDACC__) || defined(__HIP__)
#define SLUICE_DETAIL_GPU_COMPILER
#define SLUICE_HOST_DEVICE __host__ __device__
#else
#define SLUICE_HOST_DEVICE
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define SLUICE_DETAIL_DEVICE_CODE
#endif

#if defined(SLUICE_HIP_BACKEND)

#if defined(SLUICE_DETAIL_GPU_COMPILER)
#include <hip/hip_runtime.h>
#else
#include <hip/hip_runtime_api.h>
#endif
#define SLUICE_DETAIL_GPU(name) hip##name
#define SLUICE_DETAIL_HOW_TO_COMPILE_KERNELS "as HIP (name it .hip)"

#elif defined(__HIP__)

#error "sluice: this file is compiled as HIP, so link sluice::hip, or define SLUICE_HIP_BACKEND"

#else

#include <cuda_runtime_api.h>
#define SLUICE_DETAIL_GPU(name) cuda##name
#define SLUICE_DETAIL_HOW_TO_COMPILE_KERNELS "by nvcc (name it .cu)"

#endif
