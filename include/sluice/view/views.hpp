#pragma once

// Views of data that lies in pieces. Each binds with `from` and `to`, to any kind of tag, and is
// either side of `copier::copy`. Hold them with `auto`.
//
// A view owns nothing, and holds lvalues by reference. They are read when a run or a copy begins,
// and must not change until it is over. Any thread may make and use a view.

#include <sluice/view/detail/typed_view.hpp>

namespace SLUICE_NAMESPACE {

// Whether a view can be moved by a kernel depends on the file that makes it.
inline namespace SLUICE_DETAIL_LAUNCHES {

/// The entries of `list`, end to end. They are contiguous ranges in any mix of memory, or views.
/// Chunks cross their borders. A temporary that owns its entries is not accepted.
template <detail::view_list List>
detail::list_view<detail::held<List>, false> joined(List&& list) {
    return {std::forward<List>(list), detail::api::copy_kernel_for<List>()};
}

/// As `joined`, but each entry is one chunk: `chunk::index` says which, and a body's span has that
/// entry's length, 0 too. Beside it, every chunked binding is an `each` of as many entries or a
/// sink. A run refuses it with a halo, a cut or `chunk_items`.
template <detail::view_list List>
detail::list_view<detail::held<List>, true> each(List&& list) {
    return {std::forward<List>(list), detail::api::copy_kernel_for<List>()};
}

/// Rows of `width` elements of `rows`, a range or a view, in the order of `indices`, a contiguous
/// range of integers in host memory. An index that is out of range, or that an output has twice, is
/// refused before anything is written.
template <detail::viewable Rows, detail::lasting_range Indices>
    requires detail::index_type<detail::value_of<Indices>>
detail::rows_view<detail::held<Rows>, detail::held<Indices>> indexed(Rows&& rows, Indices&& indices,
                                                                     std::size_t width = 1) {
    return {std::forward<Rows>(rows), std::forward<Indices>(indices), width,
            detail::api::copy_kernel_for<Rows>()};
}

/// For a pipeline's input: the indices come from `source`, which fills the start of a `std::span`
/// of integers and returns how many it wrote, 0 at the end. An item must be a whole number of rows.
template <detail::viewable Rows, detail::index_source Source>
detail::sourced_rows<detail::held<Rows>, detail::held<Source>> indexed(Rows&& rows, Source&& source,
                                                                       std::size_t width = 1) {
    return {std::forward<Rows>(rows), std::forward<Source>(source), width,
            detail::api::copy_kernel_for<Rows>()};
}

} // namespace SLUICE_DETAIL_LAUNCHES

} // namespace SLUICE_NAMESPACE
