#pragma once

#include <cstdint>

/// Define it for a whole program to shake everything that sets no seed of its own.
#ifndef SLUICE_SHAKE_SEED
#define SLUICE_SHAKE_SEED 0
#endif

namespace SLUICE_NAMESPACE {

/// Slow modes that find what the compile-time proof cannot.
struct debug_options {
    /// Waits after every step, so that a kernel's fault names its stage.
    bool serial = false;
    /// Other than 0, it delays lanes, poisons slots between holders and guards their ends.
    std::uint32_t shake_seed = SLUICE_SHAKE_SEED;

    bool operator==(const debug_options&) const = default;
};

} // namespace SLUICE_NAMESPACE
