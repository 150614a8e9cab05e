#pragma once

// CUDA's 16-bit floats, by name only: their headers are slow to compile, and left to the user.

struct __half;        // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16; // NOLINT(bugprone-reserved-identifier)

#include <sluice/detail/config.hpp>

namespace SLUICE_NAMESPACE::detail::api {

using half = ::__half;
using bfloat16 = ::__nv_bfloat16;

} // namespace SLUICE_NAMESPACE::detail::api
