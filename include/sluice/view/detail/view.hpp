#pragma once

#include <sluice/detail/backend/status.hpp>
#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/detail/support/callback.hpp>
#include <sluice/view/detail/byte_stream.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A stretch of a view that one call can move.
struct piece {
    enum kind {
        memory,
        file,
        zeros,
        repeat, ///< The `pitch` bytes before it in the view, again and again.
    };

    kind what = memory;
    std::size_t row_bytes = 0;
    char* data = nullptr;
    std::size_t rows = 1;
    std::size_t pitch = 0;
    const byte_source* source = nullptr;
    std::size_t file_offset = 0;

    std::size_t bytes() const noexcept { return rows * row_bytes; }
    bool operator==(const piece&) const = default;
};

using piece_visitor = callback_ref<void(const piece&)>;

/// A way from a position in some data, as it lies packed on the device, to pieces of memory or of
/// a file. It owns none of them, and never changes, so any number of threads may use it.
class view {
public:
    virtual ~view() = default;

    /// Visits, in order, the pieces that hold `bytes` from `offset` on.
    virtual void for_each_piece(std::size_t offset, std::size_t bytes,
                                piece_visitor visit) const = 0;

    std::size_t size = 0;
    /// What only the host can read counts as pageable.
    location where{};
    /// Its first byte, if it is one range of memory.
    char* contiguous = nullptr;
};

} // namespace SLUICE_NAMESPACE::detail
