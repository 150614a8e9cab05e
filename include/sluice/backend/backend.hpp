#pragma once

// Selects the back end. Each gives the same functions in `detail::api`, which return a status, and
// defines SLUICE_ABI: the inline namespace of everything that depends on it, so that a program
// that mixes back ends does not link.

#if defined(SLUICE_HOST_BACKEND)
#include <sluice/backend/host.hpp>
#else
#include <sluice/backend/cuda.hpp>
#endif
