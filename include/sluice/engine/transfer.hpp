#pragma once

#include <sluice/engine/staging_method.hpp>
#include <sluice/resource/copy.hpp>
#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

enum class direction { inward, outward };

/// Moves a stretch of a view into a buffer, where it lies packed, or out of one.
struct transfer {
    const view* data = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    char* buffer = nullptr;
    direction way = direction::inward;

    /// By a copy engine. The view is memory.
    void enqueue(stream_ref on) const {
        char* at = buffer;
        data->for_each_piece(offset, bytes, [&](const piece& next) {
            const row_copy rows = copy_of(next, at);
            if (next.what == piece::zeros)
                set_bytes(on, at, 0, next.bytes());
            else if (next.what == piece::repeat)
                repeat_bytes(on, at - next.pitch, next.pitch, next.pitch + next.bytes());
            else if (next.rows == 1)
                copy_bytes(on, rows.to, rows.from, next.bytes());
            else
                require(api::copy_rows(on, rows), "copy");
            at += next.bytes();
        });
    }

    /// The number of parts that threads can stage side by side.
    std::size_t parts() const noexcept {
        return std::max<std::size_t>(1, divide_up(bytes, part_bytes));
    }

    /// By the calling thread. The buffer is a pinned slot, and the host can reach the view.
    void stage(std::size_t part, staging_method method) const {
        const std::size_t first = part * part_bytes;
        const std::size_t count = std::min(part_bytes, bytes - first);
        char* at = buffer + first;
        data->for_each_piece(offset + first, count, [&](const piece& next) {
            stage_piece(next, at, method.stores);
            at += next.bytes();
        });
        if (method.shares_slot) share_lines(buffer + first, count);
    }

    void stage_whole() const {
        for (std::size_t part = 0; part < parts(); ++part) stage(part, {});
    }

private:
    // Small enough that the issuing thread, which copies too, is soon back to issuing.
    static constexpr std::size_t part_bytes = 128 * kib;

    row_copy copy_of(const piece& rows, char* packed) const noexcept {
        if (way == direction::inward)
            return {packed, rows.row_bytes, rows.data, rows.pitch, rows.row_bytes, rows.rows};
        return {rows.data, rows.pitch, packed, rows.row_bytes, rows.row_bytes, rows.rows};
    }

    void stage_piece(const piece& next, char* at, store_kind stores) const {
        switch (next.what) {
        case piece::file: next.source->read_at(at, next.file_offset, next.bytes()); return;
        case piece::zeros: std::memset(at, 0, next.bytes()); return;
        case piece::repeat:
            for (std::size_t done = 0; done < next.bytes(); done += next.pitch)
                std::memcpy(at + done, at - next.pitch, std::min(next.pitch, next.bytes() - done));
            return;
        case piece::memory:
            const row_copy rows = copy_of(next, at);
            for (std::size_t row = 0; row < rows.rows; ++row)
                streaming_copy(stores, static_cast<char*>(rows.to) + row * rows.to_pitch,
                               static_cast<const char*>(rows.from) + row * rows.from_pitch,
                               rows.row_bytes);
        }
    }
};

} // namespace SLUICE_NAMESPACE::detail
