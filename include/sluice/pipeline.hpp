#pragma once

// The pipeline and the resources. It compiles faster than sluice.hpp.

#include <sluice/pipeline/builder.hpp>
#include <sluice/pipeline/schedule.hpp>
#include <sluice/pipeline/transform.hpp>
#include <sluice/resources.hpp>

#if !defined(SLUICE_SEPARATE_COMPILATION)
#include <sluice/pipeline/detail/implementation.hpp>
#endif
