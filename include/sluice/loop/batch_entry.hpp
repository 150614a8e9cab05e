#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>

namespace SLUICE_NAMESPACE {

/// One token's place in a step of a `batch_loop`.
struct batch_entry {
    std::size_t request = 0; ///< What `submit` returned.
    int row = 0;             ///< The request's place in the batch, below `sizes::rows`.
    int position = 0;        ///< Of the token that is fed in, from the start of the prompt.

    /// Compares all fields.
    bool operator==(const batch_entry&) const = default;
};

/// Why a request is over.
enum class request_end {
    stopped,   ///< `commit` returned false.
    length,    ///< It has as many tokens as it asked for.
    cancelled, ///< `cancel` was called.
    no_room,   ///< `reserve` refused it although no row was in use.
};

} // namespace SLUICE_NAMESPACE
