#pragma once

#include <sluice/support/arithmetic.hpp>
#include <sluice/support/shared_cache.hpp>
#include <sluice/support/streaming_copy.hpp>

#include <cstddef>

namespace sluice::detail {

/// How threads copy between the user's memory and pinned slots. All ways give the same bits.
struct staging_method {
    store_kind inward = store_kind::ordinary;
    store_kind outward = store_kind::ordinary;
    bool shares_slots = false; ///< They leave the slots in the shared cache.

    bool operator==(const staging_method&) const = default;
};

struct staging_problem {
    std::size_t bytes = 0;      ///< Of the whole run, both ways.
    std::size_t slot_bytes = 0; ///< Of all the pinned slots, as far as chunks fill them.
    int threads = 1;
};

/// Data that fits in the cores' own caches is better left there.
inline constexpr std::size_t most_bytes_staged_plainly = 8 * mib;

/// With this many, memory is the limit. With fewer the cores are, and they store faster past the
/// cache than into it.
inline constexpr int least_threads_to_share_slots = 12;

/// Slots that stay in the shared cache spare the memory half of its traffic.
inline staging_method choose_staging(const staging_problem& problem, store_kind streaming,
                                     std::size_t cache_bytes) noexcept {
    if (problem.bytes <= most_bytes_staged_plainly) return {};
    if (problem.threads >= least_threads_to_share_slots && problem.slot_bytes <= cache_bytes / 2)
        return {store_kind::ordinary, streaming, true};
    return {streaming, streaming, false};
}

} // namespace sluice::detail
