#pragma once

#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// What remains of a source that can be read at any offset.
class file_view final : public view {
public:
    file_view(byte_source& source, std::size_t length) noexcept : source_(source) { size = length; }

    void for_each_piece(std::size_t offset, std::size_t bytes, piece_visitor visit) const override {
        if (bytes != 0)
            visit({.what = piece::file,
                   .row_bytes = bytes,
                   .source = &source_,
                   .file_offset = offset});
    }

private:
    byte_source& source_;
};

} // namespace SLUICE_NAMESPACE::detail
