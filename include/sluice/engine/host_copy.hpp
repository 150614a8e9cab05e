#pragma once

// How a thread copies between a piece and a pinned slot.

#include <sluice/engine/staging_method.hpp>
#include <sluice/view/detail/piece.hpp>

namespace SLUICE_NAMESPACE::detail {

enum class direction { inward, outward };

/// Walks rows some way ahead of a copy, and has the processor fetch them: it cannot guess where
/// the next row lies.
class row_prefetcher {
public:
    explicit row_prefetcher(const piece& rows) noexcept
        : rows_(rows), next_(rows.row(0)), end_(next_ + rows.row_bytes) {
        advance(4 * kib);
    }

    void advance(std::size_t bytes) noexcept {
        for (owed_ += static_cast<std::ptrdiff_t>(bytes); owed_ > 0 && next_ != nullptr;) {
            __builtin_prefetch(next_, 0, 2);
            const std::ptrdiff_t step = std::min<std::ptrdiff_t>(
                end_ - next_,
                64 - static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(next_) % 64));
            owed_ -= step;
            if ((next_ += step) != end_) continue;
            next_ = ++row_ < rows_.rows ? rows_.row(row_) : nullptr;
            if (next_ != nullptr) end_ = next_ + rows_.row_bytes;
        }
    }

private:
    const piece& rows_;
    const char* next_;
    const char* end_;
    std::size_t row_ = 0;
    std::ptrdiff_t owed_ = 0;
};

/// Rows so short that a streaming copy would mostly fetch what lies behind them.
inline void copy_short_rows(const piece& rows, char* slot, direction way, store_kind stores) {
    constexpr std::size_t step = 512;
    // Streaming stores want whole lines in a row, so the rows are first put side by side.
    const bool collects = way == direction::inward && stores != store_kind::ordinary;
    alignas(64) char collected[8 * kib + step];
    std::size_t filled = 0;
    row_prefetcher ahead(rows);
    for (std::size_t number = 0; number < rows.rows; ++number) {
        char* const row = rows.row(number);
        for (std::size_t column = 0; column < rows.row_bytes; column += step) {
            const std::size_t bytes = std::min(step, rows.row_bytes - column);
            ahead.advance(bytes);
            char* const packed = collects ? collected + filled : slot + filled;
            way == direction::inward ? std::memcpy(packed, row + column, bytes)
                                     : std::memcpy(row + column, packed, bytes);
            if ((filled += bytes) < sizeof collected - step || !collects) continue;
            streaming_copy(stores, slot, collected, filled);
            slot += std::exchange(filled, 0);
        }
    }
    if (collects) streaming_copy(stores, slot, collected, filled);
}

inline void copy_on_host(const piece& next, char* slot, direction way, store_kind stores) {
    const bool inward = way == direction::inward;
    switch (next.what) {
    case piece::called:
        return inward ? next.access->read_at(slot, next.position, next.bytes())
                      : next.access->write_at(slot, next.position, next.bytes());
    case piece::zeros: std::memset(slot, 0, next.bytes()); return;
    case piece::repeat:
        for (std::size_t done = 0; done < next.bytes(); done += next.pitch)
            std::memcpy(slot + done, slot - next.pitch, std::min(next.pitch, next.bytes() - done));
        return;
    case piece::memory:
        if (next.rows > 1 &&
            next.row_bytes < (inward && next.indices.data != nullptr ? 32 * kib : kib))
            return copy_short_rows(next, slot, way, stores);
        for (std::size_t row = 0; row < next.rows; ++row, slot += next.row_bytes)
            streaming_copy(stores, inward ? slot : next.row(row), inward ? next.row(row) : slot,
                           next.row_bytes);
    }
}

} // namespace SLUICE_NAMESPACE::detail
