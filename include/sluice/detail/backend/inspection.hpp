#pragma once

// Selects the back end's ways to look into captured work. Only the audit includes it.

#if defined(SLUICE_HOST_BACKEND)
#include <sluice/detail/backend/host/inspection.hpp>
#elif defined(SLUICE_HIP_BACKEND)
#error "sluice: HIP does not tell the sizes of a kernel's parameters. Audit with sluice::host"
#else
#include <sluice/detail/backend/cuda_inspection.hpp>
#endif
