#pragma once

#define SLUICE_ABI on_host
#define SLUICE_HOST_DEVICE

namespace sluice {
inline namespace SLUICE_ABI __attribute__((abi_tag("sluice_host"))) {
    /// True on the CUDA back end.
    inline constexpr bool uses_gpu = false;
} // namespace SLUICE_ABI
namespace detail {
inline namespace SLUICE_ABI __attribute__((abi_tag("sluice_host"))) {}
} // namespace detail
} // namespace sluice
