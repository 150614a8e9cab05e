#pragma once

// Where there is no profiler to tell. cuda_nvtx.hpp documents the functions.

#include <sluice/detail/backend/backend.hpp>

#include <cstdint>

namespace SLUICE_NAMESPACE::detail::api {

inline void push_range(const char* /*name*/, std::uint64_t /*number*/) noexcept {}
inline void pop_range() noexcept {}
inline std::uint64_t start_range(const char* /*name*/) noexcept { return 0; }
inline void end_range(std::uint64_t /*range*/) noexcept {}

} // namespace SLUICE_NAMESPACE::detail::api
