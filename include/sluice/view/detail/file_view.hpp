#pragma once

#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A stretch of a source that can be read at any position.
class file_view final : public view {
public:
    file_view(const byte_source& source, std::size_t position, std::size_t bytes) noexcept
        : source_(source), position_(position) {
        size = bytes;
    }

    void for_each_piece(std::size_t offset, std::size_t bytes, piece_visitor visit) const override {
        if (bytes != 0)
            visit({.what = piece::file,
                   .row_bytes = bytes,
                   .source = &source_,
                   .file_offset = position_ + offset});
    }

private:
    const byte_source& source_;
    std::size_t position_;
};

} // namespace SLUICE_NAMESPACE::detail
