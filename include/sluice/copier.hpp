#pragma once

// A faster cudaMemcpyAsync, the views, and the resources.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#include <sluice/copier/copier.hpp>
#include <sluice/resources.hpp>
#include <sluice/view/views.hpp>

#if defined(SLUICE_DETAIL_DEFINES_ENTRIES)
#include <sluice/copier/detail/implementation.hpp>
#endif

#endif
#include <sluice/detail/epilogue.hpp>
