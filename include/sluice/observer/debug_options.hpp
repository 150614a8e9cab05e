#pragma once

#include <sluice/observer/detail/seed.hpp>

#ifndef SLUICE_SHAKE_SEED
/// Define it as a number for a whole program to shake everything that sets no seed of its own.
#define SLUICE_SHAKE_SEED                                                                          \
    {                                                                                              \
    }
#endif

namespace SLUICE_NAMESPACE {

/// Slow modes that find what the compile-time proof cannot.
struct debug_options {
    /// Waits after every step, so that a kernel's fault names its stage.
    bool serial = false;
    /// A `std::uint32_t`. Other than 0, it delays lanes, poisons slots between chunks and guards
    /// their ends.
    detail::seed shake_seed = SLUICE_SHAKE_SEED;

    /// Compares all fields.
    bool operator==(const debug_options&) const = default;
};

} // namespace SLUICE_NAMESPACE
