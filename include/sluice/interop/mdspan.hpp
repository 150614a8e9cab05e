#pragma once

// Lets a `cuda::std::mdspan` or a `std::mdspan` be a binding, a side of `copier::copy`, or part of
// another view. Its slowest axis is the items. Its rows are contiguous, and may be padded.
//
// It includes neither: include the one that you use.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#include <sluice/interop/detail/mdspan_traits.hpp>

#endif
#include <sluice/detail/epilogue.hpp>
