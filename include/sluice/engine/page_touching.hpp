#pragma once

// Defines what pinned memory needs of the threads: inline, or once under separate compilation.

#include <sluice/detail/os/cores.hpp>
#include <sluice/engine/thread_pool.hpp>
#include <sluice/resource/detail/pinned_memory.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Has a part for each huge page.
struct page_touching final : job {
    char* start = nullptr;

    void perform(std::size_t part) override {
        // Every small page too, for systems that grant no huge ones.
        for (std::size_t page = 0; page < huge_page_bytes; page += 4 * kib)
            *static_cast<volatile char*>(start + part * huge_page_bytes + page) = 0;
    }
};

// NOLINTNEXTLINE(misc-definitions-in-headers)
SLUICE_DETAIL_ENTRY void touch_huge_pages(void* start, std::size_t bytes, int most_threads) {
    const std::size_t pages = bytes / huge_page_bytes;
    const int helpers = static_cast<int>(std::min<std::size_t>(
        std::min({most_threads, most_touching_threads, usable_cores()}) - 1, pages / 2));
    const std::shared_ptr<thread_pool> pool = thread_pool::shared();
    const auto changes = std::make_shared<event_count>();
    const thread_pool::lease threads(*pool, {helpers, helpers, 0});
    page_touching work;
    work.start = static_cast<char*>(start);
    threads.submit(work, job_kind::copy, pages, changes);
    for (std::uint32_t seen = changes->epoch(); !work.is_done(); seen = changes->epoch())
        if (!threads.help()) changes->wait(seen);
}

} // namespace SLUICE_NAMESPACE::detail
