#pragma once

// Selects the back end's ranges for Nsight Systems. Some installs of the toolkit leave NVTX out.

#if !defined(SLUICE_HOST_BACKEND) && !defined(SLUICE_HIP_BACKEND) && __has_include(<nvtx3/nvToolsExt.h>)
#include <sluice/detail/backend/cuda_nvtx.hpp>
#else
#include <sluice/detail/backend/host/nvtx.hpp>
#endif
