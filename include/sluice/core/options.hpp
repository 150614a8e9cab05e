#pragma once

#include <sluice/core/detail/tag_base.hpp>
#include <sluice/core/report.hpp>
#include <sluice/observer/debug_options.hpp>

#include <string>

namespace SLUICE_NAMESPACE {

/// How kernels reach host memory.
enum class route {
    automatic, ///< sluice chooses for each run.
    copies,    ///< Through device buffers.
    mapped,    ///< Directly, where every stage is marked `touches_once`; else through copies.
};

/// For a pipeline's `build`. In each number, 0 leaves the choice to sluice. Fields are only ever
/// appended.
struct options {
    int streams = 0;             ///< In all, on each device.
    int depth = 0;               ///< The number of slots.
    std::size_t chunk_items = 0; ///< Exact, but for the last chunk.
    int threads = 0;             ///< For staging and host stages, the caller's included.
    sluice::route route = sluice::route::automatic; ///< How kernels reach host memory.
    debug_options debug = {};                       ///< Slow modes that find what the proof cannot.
    /// The most bytes that the slots, constants and states take on each device, and again in pinned
    /// memory. A `depth` and `chunk_items` of 0 are chosen to fit; what cannot fit is an error.
    std::size_t memory_budget = 0;

    /// Compares every field.
    bool operator==(const options&) const = default;
};

/// Has a run go over its inputs `count` times, with no pause between. Every pass starts a new
/// chunk, with `chunk::index` 0. States carry on, and halos do not. A run refuses a negative count,
/// and this argument with a source, a cut view, or a chunked output that is bound to a range.
/// A store's `expect` takes it too.
constexpr detail::pass_count passes(std::size_t count) noexcept {
    return {count == detail::endless_passes ? count - 1 : count}; // -1 is refused like -2.
}

/// As `passes`, until the run is cancelled or stopped.
inline constexpr detail::pass_count endless{detail::endless_passes};

/// For `width`: the last item may be short.
inline constexpr detail::partial_last_t partial_last{};

/// Marks a stage that touches each element of its buffers once, so that it may be given host
/// memory. Its spans are then aligned only as the bound ranges are, and move from chunk to chunk.
inline constexpr detail::touches_once_t touches_once{};

/// Marks a stage whose launches are captured once for each slot and replayed for every full chunk.
/// Its body takes a `replay_chunk`.
inline constexpr detail::replay_t replay{};

/// For a schedule's `step`: the step of turn i is issued during turn i + `turns`.
struct lag {
    int turns = 0; ///< Less than the depth.
};

/// What errors and traces call a stage.
struct named {
    std::string name; ///< Any text.
};

} // namespace SLUICE_NAMESPACE
