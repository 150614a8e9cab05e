#pragma once

#include <sluice/resource/detail/require.hpp>
#include <sluice/view/detail/view.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// A range of memory as the user gave it.
struct strided_range {
    char* data = nullptr;
    std::size_t bytes = 0;
    std::size_t pitch = 0; ///< 0 where items lie side by side.

    bool operator==(const strided_range&) const = default;

    location locate() const {
        location where{memory_kind::pinned};
        if (bytes != 0) require(api::locate(data, bytes, where), "locating a binding");
        return where;
    }
};

/// The items of a range, without what its pitch leaves between them.
class strided_view final : public view {
public:
    /// Of bytes that only the host reads.
    strided_view(char* first, std::size_t bytes) noexcept
        : first_(first), row_bytes_(1), pitch_(0) {
        size = bytes;
        contiguous = first;
    }

    /// @throws error if the pitch does not suit the items. `name` is what it calls the range.
    strided_view(const strided_range& range, std::size_t item_bytes, const std::string& name)
        : first_(range.data), row_bytes_(item_bytes), pitch_(range.pitch) {
        size = range.bytes;
        where = range.locate();
        if (pitch_ == 0 || pitch_ == item_bytes) {
            contiguous = first_;
            return;
        }
        if (pitch_ < item_bytes)
            refuse("run", "the pitch of '%s' must be at least its width", name.c_str());
        const std::size_t rows = (range.bytes + pitch_ - item_bytes) / pitch_;
        if (range.bytes > rows * pitch_)
            refuse("run", "the last item of '%s' is broken: it has %zu of %zu bytes", name.c_str(),
                   range.bytes - rows * pitch_, item_bytes);
        size = rows * item_bytes;
    }

    void for_each_piece(std::size_t offset, std::size_t bytes, piece_visitor visit) const override {
        if (contiguous != nullptr && bytes != 0)
            return visit({piece::memory, bytes, first_ + offset});
        for (const std::size_t end = offset + bytes; offset < end;) {
            const std::size_t column = offset % row_bytes_;
            piece next{piece::memory, std::min(row_bytes_ - column, end - offset),
                       first_ + offset / row_bytes_ * pitch_ + column, 1, pitch_};
            if (next.row_bytes == row_bytes_) next.rows = (end - offset) / row_bytes_;
            visit(next);
            offset += next.bytes();
        }
    }

private:
    char* first_;
    std::size_t row_bytes_;
    std::size_t pitch_;
};

} // namespace SLUICE_NAMESPACE::detail
