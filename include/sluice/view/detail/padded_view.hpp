#pragma once

#include <sluice/view/detail/view.hpp>
#include <sluice/view/layout.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// Another view, with what a halo holds before its first item and after its last.
///
/// The halo begins right behind a short last item. Its nearest item is then as much of that as
/// there is, and the rest of the item before.
class padded_view final : public view {
public:
    padded_view(const view& inner, std::size_t item_bytes, std::size_t before, std::size_t after,
                edge ends) noexcept
        : inner_(inner), item_(item_bytes), lead_(before * item_bytes), ends_(ends) {
        size = lead_ + round_up(inner.size, item_bytes) + after * item_bytes;
        where = inner.where;
    }

    void for_each_piece(std::size_t offset, std::size_t bytes, piece_visitor visit) const override {
        const std::size_t end = offset + bytes;
        const std::size_t first = std::clamp(lead_, offset, end);
        const std::size_t last = std::clamp(lead_ + inner_.size, offset, end);
        pad(0, offset, first - offset, visit);
        inner_.for_each_piece(first - lead_, last - first, visit);
        pad(signed_size(inner_.size) - signed_size(item_), last - lead_ - inner_.size, end - last,
            visit);
    }

private:
    static std::ptrdiff_t signed_size(std::size_t bytes) noexcept {
        return static_cast<std::ptrdiff_t>(bytes);
    }

    /// Visits `bytes` from `offset` on of a halo that repeats the item at `nearest`.
    void pad(std::ptrdiff_t nearest, std::size_t offset, std::size_t bytes,
             piece_visitor visit) const {
        if (bytes == 0) return;
        if (ends_ == edge::zero) return visit({piece::zeros, bytes});
        const std::size_t column = offset % item_;
        const std::size_t once = std::min(bytes, item_);
        const std::size_t to_end = std::min(once, item_ - column);
        data_or_zeros(nearest + signed_size(column), to_end, visit);
        data_or_zeros(nearest, once - to_end, visit);
        if (bytes > once) visit({.what = piece::repeat, .row_bytes = bytes - once, .pitch = item_});
    }

    // Data of less than one item is completed with zeros.
    void data_or_zeros(std::ptrdiff_t offset, std::size_t bytes, piece_visitor visit) const {
        const std::ptrdiff_t end = offset + signed_size(bytes);
        const std::ptrdiff_t first = std::clamp<std::ptrdiff_t>(0, offset, end);
        const std::ptrdiff_t last = std::clamp(signed_size(inner_.size), offset, end);
        if (first > offset) visit({piece::zeros, static_cast<std::size_t>(first - offset)});
        inner_.for_each_piece(static_cast<std::size_t>(first),
                              static_cast<std::size_t>(last - first), visit);
        if (end > last) visit({piece::zeros, static_cast<std::size_t>(end - last)});
    }

    const view& inner_;
    std::size_t item_;
    std::size_t lead_;
    edge ends_;
};

} // namespace SLUICE_NAMESPACE::detail
