// A paged KV cache with more conversations than the device has room for. While a kernel works on
// one, the pages of the one before are evicted to the host, and those of the next are brought back
// into whichever pages are free. It checks itself against the same updates on the CPU.

#include "../shapes/example.hpp"

#include <sluice/copier.hpp>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

namespace {

using sluice::device_span;
using word = std::uint32_t;

constexpr std::size_t page = sluice::uses_gpu ? 16'384 : 256; // In words.
constexpr std::size_t longest = 96;                           // In pages.
constexpr std::size_t conversations = 8, turns = 40;

struct conversation {
    std::vector<unsigned> host_pages;
    std::vector<unsigned> device_pages;         ///< Empty while it is evicted.
    sluice::device_buffer<unsigned> page_table; ///< `device_pages`, for kernels.
};

std::vector<unsigned> take(std::vector<unsigned>& pages, std::size_t count) {
    std::vector<unsigned> taken(pages.end() - static_cast<std::ptrdiff_t>(count), pages.end());
    pages.resize(pages.size() - count);
    return taken;
}

std::vector<unsigned> shuffled_pages(std::size_t count) {
    std::vector<unsigned> pages(count);
    std::iota(pages.begin(), pages.end(), 0);
    std::shuffle(pages.begin(), pages.end(), std::mt19937(1));
    return pages;
}

struct paged_cache {
    sluice::pinned_buffer<word> host{conversations * longest * page};
    sluice::device_buffer<word> device{2 * longest * page};
    std::vector<unsigned> free_pages = shuffled_pages(2 * longest);
    sluice::copier copier;

    void evict(sluice::stream_ref stream, conversation& one) {
        copier.copy(stream, sluice::indexed(device, one.device_pages, page),
                    sluice::indexed(host, one.host_pages, page));
        // The indices have been read. Whoever gets these pages next fills them later in the stream.
        free_pages.insert(free_pages.end(), one.device_pages.begin(), one.device_pages.end());
        one.device_pages.clear();
    }

    void restore(sluice::stream_ref stream, conversation& one) {
        one.device_pages = take(free_pages, one.host_pages.size());
        copier.copy(stream, sluice::indexed(host, one.host_pages, page),
                    sluice::indexed(device, one.device_pages, page));
        copier.copy(stream, one.device_pages, one.page_table);
    }
};

/// Stands for attention. The result depends on the word, its place, and the order of the turns.
SLUICE_HOST_DEVICE word attend(word value, std::size_t place, std::size_t turn) {
    return value * 1664525 + static_cast<word>(place + turn);
}

void decode(sluice::stream_ref stream, device_span<word> pages, device_span<const unsigned> table,
            std::size_t turn) {
    sluice::for_each(stream, table.size() * page, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        word& value = pages[table[i / page] * page + i % page];
        value = attend(value, i, turn);
    });
}

void serve(paged_cache& cache, std::vector<conversation>& all) {
    const sluice::stream compute, swaps;
    cache.restore(swaps, all[0]);
    for (std::size_t turn = 0; turn < turns; ++turn) {
        compute.wait(swaps.record()); // This turn's pages have arrived.
        swaps.wait(compute.record()); // The last turn's kernel is done with its own.
        decode(compute, cache.device, all[turn % all.size()].page_table, turn);
        if (turn > 0) cache.evict(swaps, all[(turn - 1) % all.size()]);
        if (turn + 1 < turns) cache.restore(swaps, all[(turn + 1) % all.size()]);
    }
    swaps.wait(compute.record());
    cache.evict(swaps, all[(turns - 1) % all.size()]);
    swaps.sync();
}

int check_against_cpu() {
    example::noise random(1);
    paged_cache cache;
    for (word& value : cache.host) value = random.bits();
    std::vector<conversation> all(conversations);
    std::vector<unsigned> host_pages = shuffled_pages(conversations * longest);
    for (conversation& one : all) {
        one.host_pages = take(host_pages, 1 + random.bits() % longest);
        one.page_table = sluice::device_buffer<unsigned>(one.host_pages.size());
    }

    std::vector<word> expected(cache.host.begin(), cache.host.end());
    for (std::size_t turn = 0; turn < turns; ++turn) {
        const std::vector<unsigned>& pages = all[turn % all.size()].host_pages;
        for (std::size_t i = 0; i < pages.size() * page; ++i) {
            word& value = expected[pages[i / page] * page + i % page];
            value = attend(value, i, turn);
        }
    }

    serve(cache, all);
    std::printf(
        "%zu turns of %zu conversations, with %zu pages on the host and %zu on the device\n", turns,
        conversations, conversations * longest - host_pages.size(), 2 * longest);
    double wrong = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) wrong += cache.host[i] != expected[i] ? 1 : 0;
    return example::verdict("the number of wrong words", wrong, 0);
}

} // namespace

int main(int argc, char**) {
    if (argc != 1) return example::usage("kv_cache");
    return example::guarded("kv_cache", check_against_cpu);
}
