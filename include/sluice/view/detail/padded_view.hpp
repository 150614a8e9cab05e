#pragma once

#include <sluice/view/detail/view.hpp>
#include <sluice/view/layout.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// Another view, with what a halo holds before its first item and after its last.
class padded_view final : public view {
public:
    padded_view(const view& inner, std::size_t item_bytes, std::size_t before, std::size_t after,
                edge ends) noexcept
        : inner_(inner), item_(item_bytes), lead_(before * item_bytes), ends_(ends) {
        size = lead_ + inner.size + after * item_bytes;
        where = inner.where;
    }

    void for_each_piece(std::size_t offset, std::size_t bytes, piece_visitor visit) const override {
        const std::size_t end = offset + bytes;
        const std::size_t first = std::clamp(lead_, offset, end);
        const std::size_t last = std::clamp(lead_ + inner_.size, offset, end);
        pad(0, offset, first - offset, visit);
        inner_.for_each_piece(first - lead_, last - first, visit);
        pad(inner_.size - item_, last, end - last, visit);
    }

private:
    /// `item` is the offset of the nearest item in the inner view.
    void pad(std::size_t item, std::size_t offset, std::size_t bytes, piece_visitor visit) const {
        if (bytes == 0) return;
        if (ends_ == edge::zero) return visit({piece::zeros, bytes});
        const std::size_t column = offset % item_;
        const std::size_t once = std::min(bytes, item_);
        const std::size_t to_end = std::min(once, item_ - column);
        inner_.for_each_piece(item + column, to_end, visit);
        inner_.for_each_piece(item, once - to_end, visit);
        if (bytes > once) visit({.what = piece::repeat, .row_bytes = bytes - once, .pitch = item_});
    }

    const view& inner_;
    std::size_t item_;
    std::size_t lead_;
    edge ends_;
};

} // namespace SLUICE_NAMESPACE::detail
