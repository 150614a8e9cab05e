#pragma once

#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A range of memory as the user gave it.
struct strided_range {
    char* data = nullptr;
    std::size_t bytes = 0;
    std::size_t pitch = 0; ///< 0 where items lie side by side.

    bool operator==(const strided_range&) const = default;

    location locate() const { return detail::locate(data, bytes); }

    /// Its items, without what the pitch leaves between them.
    /// @throws error if the pitch does not suit the items. `name` is what it calls the range.
    view_ptr items(std::size_t item_bytes, const std::string& name) const {
        const location where = locate();
        piece all = piece::of_memory(data, bytes, where);
        if (pitch != 0 && pitch != item_bytes) {
            if (pitch < item_bytes)
                refuse("run", "the pitch of '%s' must be at least its width", name.c_str());
            all.rows = (bytes + pitch - item_bytes) / pitch;
            all.row_bytes = item_bytes;
            all.pitch = pitch;
            if (bytes > all.rows * pitch)
                refuse("run", "the last item of '%s' is broken: it has %zu of %zu bytes",
                       name.c_str(), bytes - all.rows * pitch, item_bytes);
        }
        return std::make_shared<memory_view>(all, where);
    }
};

} // namespace SLUICE_NAMESPACE::detail
