#pragma once

// The pipeline and the resources. It compiles faster than sluice.hpp.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#include <sluice/pipeline/builder.hpp>
#include <sluice/pipeline/schedule.hpp>
#include <sluice/pipeline/transform.hpp>
#include <sluice/resources.hpp>

#if defined(SLUICE_DETAIL_DEFINES_ENTRIES)
#include <sluice/pipeline/detail/implementation.hpp>
#endif

#endif
#include <sluice/detail/epilogue.hpp>
