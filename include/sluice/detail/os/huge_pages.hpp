#pragma once

#include <sluice/detail/support/arithmetic.hpp>

#include <cstdint>

#if defined(SLUICE_DETAIL_LINUX)
#include <sys/mman.h>
#endif

namespace SLUICE_NAMESPACE::detail {

inline constexpr std::size_t huge_page_bytes = 2 * mib;

#if defined(SLUICE_DETAIL_LINUX)

/// Maps `bytes`, a multiple of `huge_page_bytes`. Null if the system refuses.
inline void* map_huge_pages(std::size_t bytes) noexcept {
    void* const mapping = mmap(nullptr, bytes + huge_page_bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    const auto address = reinterpret_cast<std::uintptr_t>(mapping);
    const std::size_t lead = round_up<std::uintptr_t>(address, huge_page_bytes) - address;
    char* const start = static_cast<char*>(mapping) + lead;
    if (lead != 0) munmap(mapping, lead);
    munmap(start + bytes, huge_page_bytes - lead);
    madvise(start, bytes, MADV_HUGEPAGE);
    // Or a fork would copy the pages, or leave the parent writing to others than the device reads.
    madvise(start, bytes, MADV_DONTFORK);
    return start;
}

inline void unmap_huge_pages(void* start, std::size_t bytes) noexcept { munmap(start, bytes); }

#else

// The runtime then allocates pinned memory of any size.
inline void* map_huge_pages(std::size_t) noexcept { return nullptr; }
inline void unmap_huge_pages(void*, std::size_t) noexcept {}

#endif

} // namespace SLUICE_NAMESPACE::detail
