#pragma once

#include <sluice/support/arithmetic.hpp>
#include <sluice/support/cores.hpp>
#include <sluice/support/thread.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <sys/mman.h>

namespace sluice::detail {

inline constexpr std::size_t huge_page_bytes = 2 * mib;

struct page_toucher {
    char* start;
    std::size_t bytes;
    std::atomic<std::size_t> next{0};

    static void* run(void* shared) {
        auto& self = *static_cast<page_toucher*>(shared);
        for (;;) {
            const std::size_t at = self.next.fetch_add(huge_page_bytes, std::memory_order_relaxed);
            if (at >= self.bytes) return nullptr;
            // Every small page too, for systems that grant no huge ones.
            for (std::size_t page = 0; page < huge_page_bytes; page += 4 * kib)
                *static_cast<volatile char*>(self.start + at + page) = 0;
        }
    }
};

/// Maps `bytes`, a multiple of `huge_page_bytes`, and has several cores fault the pages in: most
/// of the cost of pinning is clearing pages on one thread. Null if the system refuses.
inline void* map_huge_pages(std::size_t bytes) {
    constexpr int most_helpers = 15;
    const int helper_count = static_cast<int>(
        lesser<std::size_t>(static_cast<std::size_t>(lesser(most_helpers, usable_cores() - 1)),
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

    page_toucher toucher{start, bytes};
    thread helpers[most_helpers];
    for (int i = 0; i < helper_count; ++i)
        if (!helpers[i].start(&page_toucher::run, &toucher)) break;
    page_toucher::run(&toucher);
    return start;
}

inline void unmap_huge_pages(void* start, std::size_t bytes) noexcept { munmap(start, bytes); }

} // namespace sluice::detail
