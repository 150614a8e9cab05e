#pragma once

#include <sluice/trace/debug_options.hpp>

#include <string>

namespace SLUICE_NAMESPACE::detail {

struct partial_last_t {};
struct touches_once_t {};
struct replay_t {};

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// How kernels reach host memory.
enum class route {
    automatic,
    copies, ///< Through device buffers.
    mapped, ///< Directly, where every stage is marked `touches_once`; else through copies.
};

/// In each field 0 leaves the choice to sluice.
struct options {
    int streams = 0;             ///< In all, on each device.
    int depth = 0;               ///< The number of slots.
    std::size_t chunk_items = 0; ///< Exact, but for the last chunk.
    int threads = 0;             ///< For staging and host stages, the caller's included.
    sluice::route route = sluice::route::automatic;
    debug_options debug = {};

    bool operator==(const options&) const = default;
};

/// What a run did.
struct run_report {
    std::size_t items = 0;
    std::size_t chunks = 0;
    std::size_t bytes_in = 0;  ///< Taken from the inputs.
    std::size_t bytes_out = 0; ///< Given to the outputs.
    double seconds = 0;
    bool cancelled = false; ///< Then only the first `items` were done.
};

struct progress {
    std::size_t items = 0;       ///< Complete, counting from the first.
    std::size_t total_items = 0; ///< 0 until a source of unknown length has ended.
    double seconds = 0;
    bool finished = false;
};

/// For `width`: the last item may be short.
inline constexpr detail::partial_last_t partial_last{};

/// Marks a stage that touches each element of its buffers once, so that it may be given host
/// memory. Its spans are then aligned only as the bound ranges are, and move from chunk to chunk.
inline constexpr detail::touches_once_t touches_once{};

/// Marks a stage whose launches are captured once for each slot and replayed for every full chunk.
/// Its body takes a `replay_chunk`.
inline constexpr detail::replay_t replay{};

/// What errors and traces call a stage.
struct named {
    std::string name;
};

} // namespace SLUICE_NAMESPACE
