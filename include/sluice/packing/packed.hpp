#pragma once

#include <sluice/packing/detail/typed_packed.hpp>

namespace SLUICE_NAMESPACE {

inline namespace SLUICE_DETAIL_LAUNCHES {

/// An input whose integers, of 16 to 64 bits, cross the link in as few bits as the range of each
/// 16 KiB needs, and arrive unchanged. `view` is a contiguous range or a view, in host memory or a
/// file. What does not pack goes as it is, and so does pinned memory unless packing it proves
/// faster.
///
/// The result owns nothing, and any thread may make and use it. A run or a copy throws `error` if
/// `view` has device memory.
template <detail::packable View>
detail::packed_view<detail::held<View>> packed(View&& view) {
    static_assert(detail::api::can_unpack<View>,
                  "sluice: packed launches a kernel, so this file must be compiled by nvcc "
                  "(name it .cu), or be linked to sluice::host");
    return {std::forward<View>(view)};
}

} // namespace SLUICE_DETAIL_LAUNCHES

} // namespace SLUICE_NAMESPACE
