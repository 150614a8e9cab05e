#pragma once

#include <sluice/detail/os/cores.hpp>
#include <sluice/detail/os/thread.hpp>
#include <sluice/detail/support/arithmetic.hpp>

#include <atomic>

#if defined(SLUICE_DETAIL_LINUX)
#include <sys/mman.h>
#endif

namespace SLUICE_NAMESPACE::detail {

inline constexpr std::size_t huge_page_bytes = 2 * mib;

#if defined(SLUICE_DETAIL_LINUX)

/// Maps `bytes`, a multiple of `huge_page_bytes`, and has several cores fault the pages in: most
/// of the cost of pinning is clearing pages on one thread. Null if the system refuses.
inline void* map_huge_pages(std::size_t bytes) {
    constexpr int most_helpers = 15;
    const int helper_count = static_cast<int>(
        std::min<std::size_t>(static_cast<std::size_t>(std::min(most_helpers, usable_cores() - 1)),
                              bytes / (2 * huge_page_bytes)));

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

    std::atomic<std::size_t> next{0};
    const auto touch = [&] {
        for (std::size_t at = 0; (at = next.fetch_add(huge_page_bytes)) < bytes;)
            // Every small page too, for systems that grant no huge ones.
            for (std::size_t page = 0; page < huge_page_bytes; page += 4 * kib)
                *static_cast<volatile char*>(start + at + page) = 0;
    };
    std::jthread helpers[most_helpers];
    for (int i = 0; i < helper_count; ++i) helpers[i] = start_thread(callback<void()>(touch));
    touch();
    return start;
}

inline void unmap_huge_pages(void* start, std::size_t bytes) noexcept { munmap(start, bytes); }

#else

// The runtime then allocates pinned memory of any size.
inline void* map_huge_pages(std::size_t) { return nullptr; }
inline void unmap_huge_pages(void*, std::size_t) noexcept {}

#endif

} // namespace SLUICE_NAMESPACE::detail
