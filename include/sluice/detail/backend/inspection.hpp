#pragma once

// Selects the back end's ways to look into captured work. Only the audit includes it.

#if defined(SLUICE_HOST_BACKEND)
#include <sluice/detail/backend/host/inspection.hpp>
#else
#include <sluice/detail/backend/cuda_inspection.hpp>
#endif
