#pragma once

// The GPU's 16-bit floats, by name only: their headers are slow to compile, and left to the user.

#include <sluice/detail/backend/backend.hpp>

struct __half; // NOLINT(bugprone-reserved-identifier)

#if !defined(SLUICE_HIP_BACKEND) || defined(__HIP_PLATFORM_NVIDIA__)
#define SLUICE_DETAIL_BFLOAT16 __nv_bfloat16
#elif HIP_VERSION_MAJOR >= 6
#define SLUICE_DETAIL_BFLOAT16 __hip_bfloat16
#else
#define SLUICE_DETAIL_BFLOAT16 hip_bfloat16
#endif
struct SLUICE_DETAIL_BFLOAT16; // NOLINT(bugprone-reserved-identifier)

namespace SLUICE_NAMESPACE::detail::api {

using half = ::__half;
using bfloat16 = ::SLUICE_DETAIL_BFLOAT16;

} // namespace SLUICE_NAMESPACE::detail::api
