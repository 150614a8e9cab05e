#pragma once

// The cache that all cores share. A copy engine reaches lines there quickly, but must ask a core
// for those in its own cache, which halves the engine's speed.

#include <cstddef>

#include <unistd.h>

namespace sluice::detail {

#if defined(__x86_64__) && defined(_SC_LEVEL3_CACHE_SIZE) && !defined(__CUDA_ARCH__)

inline std::size_t query_shared_cache() noexcept {
    constexpr unsigned has_cldemote = 1U << 25; // In ECX of leaf 7, which any AVX2 processor has.
    if (!__builtin_cpu_supports("avx2")) return 0;
    unsigned leaf = 7;
    unsigned features = 0;
    asm("cpuid" : "+a"(leaf), "+c"(features) : : "rbx", "rdx");
    const long bytes = (features & has_cldemote) != 0 ? sysconf(_SC_LEVEL3_CACHE_SIZE) : 0;
    return bytes > 0 ? static_cast<std::size_t>(bytes) : 0;
}

/// Its size, or 0 where `share_lines` does nothing.
inline std::size_t shared_cache_bytes() noexcept {
    static const std::size_t bytes = query_shared_cache(); // cpuid is slow in a virtual machine.
    return bytes;
}

/// Moves memory there from this core's cache. It is a hint, which older processors ignore.
inline void share_lines(const char* first, std::size_t bytes) noexcept {
    if (bytes == 0) return;
    asm volatile("1: cldemote (%0); add $64, %0; cmp %1, %0; jb 1b"
                 : "+&r"(first)
                 : "r"(first + bytes)
                 : "memory", "cc");
}

#else

inline std::size_t shared_cache_bytes() noexcept { return 0; }
inline void share_lines(const char*, std::size_t) noexcept {}

#endif

} // namespace sluice::detail
