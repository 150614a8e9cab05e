#pragma once

// Selects the back end. Each gives the same functions in `detail::api`, which return a status.

#if defined(SLUICE_HOST_BACKEND)
#include <sluice/detail/backend/host.hpp>
#else
#include <sluice/detail/backend/cuda.hpp>
#endif
