#pragma once

// Selects the back end's partitions of a device's SMs.

#if defined(SLUICE_HOST_BACKEND)
#include <sluice/detail/backend/host/partition.hpp>
#elif defined(SLUICE_HIP_BACKEND)
#include <sluice/detail/backend/hip_partition.hpp>
#else
#include <sluice/detail/backend/cuda_partition.hpp>
#endif
