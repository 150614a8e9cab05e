#pragma once

// Defines what entry.hpp declares: inline in each user's file, or once under separate compilation.

#include <sluice/copier/detail/entry.hpp>
#include <sluice/engine/copy_engine.hpp>

namespace SLUICE_NAMESPACE::detail {

// NOLINTBEGIN(misc-definitions-in-headers)

SLUICE_DETAIL_ENTRY std::shared_ptr<copy_engine> make_copy_engine(const copy_kernel& kernel) {
    std::shared_ptr<copy_engine> made(new copy_engine(usable_cores()), delete_unless_forked{});
    // A GPU that this build has no kernel for can still take plain ranges.
    if (kernel.load != nullptr) kernel.load();
    return made;
}

SLUICE_DETAIL_ENTRY void copy_views(copy_engine& engine, stream_ref on, const view& from,
                                    const view& to, std::size_t element_bytes) {
    if (from.size != to.size)
        refuse("copy", "the source has %zu elements and the destination %zu; pass equal totals",
               from.size / element_bytes, to.size / element_bytes);
    if (from.size == 0 || (from.contiguous != nullptr && from.contiguous == to.contiguous)) return;
    if (to.contiguous == nullptr) refuse_overlap_within(to, "copy", "the destination");
    if (const std::optional<overlap> found = find_overlap(to, &from))
        refuse("copy", "%s overlaps %s; give it memory of its own",
               name_piece(to, found->first, "the destination").c_str(),
               name_piece(from, found->second, "the source").c_str());
    if (from.needs_host || to.needs_host || from.has_indices || to.has_indices || from.packing) {
        bool capturing = false;
        require(api::is_capturing(on, capturing), "copy");
        if (capturing)
            refuse("copy", "pageable memory, files and indices are used during the call, as is "
                           "what is converted or packed, so they "
                           "cannot be captured; use pinned ranges, or lists of them");
    }
    engine.copy(on, to, from);
}

// NOLINTEND(misc-definitions-in-headers)

} // namespace SLUICE_NAMESPACE::detail
