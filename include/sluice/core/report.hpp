#pragma once

// What a run tells its caller and its listeners, and what they may answer.

#include <sluice/detail/config.hpp>

#include <cstddef>

namespace SLUICE_NAMESPACE {

/// What a sink or a progress listener may return.
enum class flow {
    proceed, ///< The run goes on.
    stop,    ///< The run is cancelled: it takes no more input, and delivers what it has taken.
};

/// What a run did.
struct run_report {
    std::size_t items = 0;  ///< The items that it completed.
    std::size_t chunks = 0; ///< The chunks that they were cut into.
    /// Taken from the inputs. After `cancel`, it includes any part of an item that a callable gave.
    std::size_t bytes_in = 0;
    std::size_t bytes_out = 0; ///< Given to the outputs.
    double seconds = 0;        ///< From its start to its end, on the host.
    bool cancelled = false;    ///< Then only the first `items` were done.
    /// The bytes of data that crossed the link to the device: halos too, and packed or converted
    /// data as it crossed.
    std::size_t link_bytes_in = 0;
    std::size_t link_bytes_out = 0; ///< Likewise from the device.
};

/// How far a run has come. The listener of `on_progress` gets it.
struct progress {
    std::size_t items = 0;       ///< Complete, counting from the first.
    std::size_t total_items = 0; ///< 0 until a source of unknown length has ended.
    double seconds = 0;          ///< Since the run began.
    bool finished = false;       ///< True in the run's last call of the listener.
};

} // namespace SLUICE_NAMESPACE
