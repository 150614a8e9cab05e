#pragma once

// Where there is no profiler to tell. backend/cuda_nvtx.hpp documents the functions.

#include <sluice/backend/backend.hpp>

#include <cstdint>

namespace sluice::detail::inline SLUICE_ABI::api {

inline void push_range(const char* /*name*/, std::uint64_t /*number*/) noexcept {}
inline void pop_range() noexcept {}
inline std::uint64_t start_range(const char* /*name*/) noexcept { return 0; }
inline void end_range(std::uint64_t /*range*/) noexcept {}

} // namespace sluice::detail::inline SLUICE_ABI::api
