#pragma once

// The cache that all cores share. A copy engine reaches lines there quickly, but must ask a core
// for those in its own cache, which halves the engine's speed.

#include <sluice/detail/config.hpp>

#include <cstddef>

namespace SLUICE_NAMESPACE::detail {

#if defined(SLUICE_DETAIL_X86_ASSEMBLY) && !defined(__CUDA_ARCH__)

inline bool query_cldemote() noexcept {
    constexpr unsigned has_cldemote = 1U << 25; // In ECX of leaf 7, which any AVX2 processor has.
    if (!__builtin_cpu_supports("avx2")) return false;
    unsigned leaf = 7;
    unsigned features = 0;
    asm("cpuid" : "+a"(leaf), "+c"(features) : : "rbx", "rdx");
    return (features & has_cldemote) != 0;
}

/// False where `share_lines` does nothing.
inline bool can_share_lines() noexcept {
    static const bool can = query_cldemote(); // cpuid is slow in a virtual machine.
    return can;
}

/// Moves memory there from this core's cache. It is a hint, which older processors ignore.
inline void share_lines(const char* first, std::size_t bytes) noexcept {
    if (bytes == 0) return;
    asm volatile(
        "2: {cldemote (%0); add $64, %0; cmp %1, %0|cldemote [%0]; add %0, 64; cmp %0, %1}; jb 2b"
        : "+&r"(first)
        : "r"(first + bytes)
        : "memory", "cc");
}

#else

inline bool can_share_lines() noexcept { return false; }
inline void share_lines(const char*, std::size_t) noexcept {}

#endif

} // namespace SLUICE_NAMESPACE::detail
