#pragma once

// Lets a loop over plain memory read or write any host view.

#include <sluice/engine/host_copy.hpp>
#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

inline void require_host_view(const view& data, const view_context& use, const char* function) {
    if (data.has_device)
        refuse(use.operation,
               "%s is %s by the host, but has device or managed memory; leave out sluice::%s",
               use.name.c_str(), function, function);
}

struct host_range {
    char* memory;
    std::size_t done; ///< The bytes of the stretch before it.
    std::size_t bytes;
    bool is_buffer = false;
};

/// Calls `use` for each part of a stretch of `data`, in order. Each length but the last is a
/// multiple of `unit`, which is at most 64 KiB. What is no range of memory passes through a buffer,
/// before the call if the way is inward, and else after it.
inline void for_each_host_range(const view& data, std::size_t offset, std::size_t bytes,
                                std::size_t unit, direction way,
                                callback_ref<void(const host_range&)> use) {
    if (const std::optional<piece> all = data.as_one_range(offset, bytes))
        return use({all->data, 0, bytes});
    alignas(64) char buffer[64 * kib];
    for (std::size_t done = 0, count = 0; done < bytes; done += count) {
        count = std::min(sizeof buffer / unit * unit, bytes - done);
        if (const std::optional<piece> range = data.as_one_range(offset + done, count)) {
            use({range->data, done, count});
            continue;
        }
        if (way == direction::outward) use({buffer, done, count, true});
        char* at = buffer;
        data.for_each_piece(offset + done, count, [&](const piece& next) {
            copy_on_host(next, at, way, store_kind::ordinary);
            at += next.bytes();
        });
        if (way == direction::inward) use({buffer, done, count, true});
    }
}

} // namespace SLUICE_NAMESPACE::detail
