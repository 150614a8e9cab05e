#pragma once

// Moves one chunk of one buffer between its slot and its binding.

#include <sluice/pipeline/run_state.hpp>
#include <sluice/pipeline/staging_method.hpp>
#include <sluice/resource/copy.hpp>

#include <cstring>

namespace sluice::detail::inline SLUICE_ABI {

/// Fills `bytes` of a halo on the host, with zeros or with copies of `item`.
inline void pad_on_host(const tag_spec& spec, char* to, std::size_t bytes, const char* item) {
    if (spec.halo_edge == edge::zero) {
        std::memset(to, 0, bytes);
        return;
    }
    for (std::size_t at = 0; at < bytes; at += spec.item_bytes())
        std::memmove(to + at, item, spec.item_bytes());
}

class transfer {
public:
    /// From the input to `side`, halo included.
    static transfer inward(const run_state& run, int tag, part side, const extent& chunk) {
        const tag_spec& spec = run.print.tags[tag];
        transfer made(spec, run.shape.tags[tag].in, true);
        const std::size_t before = lesser(spec.halo_before, chunk.offset);
        const std::size_t after =
            spec.halo_after == 0 ? 0
                                 : lesser(spec.halo_after, run_shape::items_in(spec, made.bound_) -
                                                               chunk.offset - chunk.items);
        made.lead_bytes_ = (spec.halo_before - before) * spec.item_bytes();
        made.tail_bytes_ = (spec.halo_after - after) * spec.item_bytes();
        made.slot_ = run.memory.at(tag, side, chunk.slot) + made.lead_bytes_;
        made.offset_ = (chunk.offset - before) * made.stride();
        made.bytes_ = run.payload_bytes(tag, chunk) + (before + after) * spec.item_bytes();
        return made;
    }

    /// From `side` to the output.
    static transfer outward(const run_state& run, int tag, part side, const extent& chunk) {
        const tag_spec& spec = run.print.tags[tag];
        transfer made(spec, run.shape.tags[tag].out, false);
        made.slot_ = run.payload(tag, side, chunk);
        made.offset_ = spec.appended ? run.memory.count(tag, chunk.slot).output_offset
                                     : chunk.offset * made.stride();
        made.bytes_ = run.payload_bytes(tag, chunk);
        return made;
    }

    std::size_t bytes() const noexcept { return bytes_; }

    void enqueue(stream_ref on) const {
        if (bytes_ == 0) return;
        char* const bound = bound_.data + offset_;
        const std::size_t item = spec_.item_bytes();
        if (bound_.pitch_bytes == 0) {
            copy_bytes(on, inward_ ? slot_ : bound, inward_ ? bound : slot_, bytes_);
        } else {
            require(api::copy_rows(
                        on, inward_ ? row_copy{slot_, item, bound, stride(), item, bytes_ / item}
                                    : row_copy{bound, stride(), slot_, item, item, bytes_ / item}),
                    "copy");
        }
        if (lead_bytes_ != 0) pad(on, slot_ - lead_bytes_, lead_bytes_, slot_);
        if (tail_bytes_ != 0) pad(on, slot_ + bytes_, tail_bytes_, slot_ + bytes_ - item);
    }

    /// The number of pieces that threads can copy side by side.
    std::size_t pieces() const noexcept {
        return greater<std::size_t>(1, divide_up(bytes_, piece_bytes()));
    }

    void copy_piece(std::size_t piece, staging_method method) const {
        const std::size_t first = piece * piece_bytes();
        const std::size_t end = lesser(bytes_, first + piece_bytes());
        const std::size_t item = spec_.item_bytes();
        if (bound_.pitch_bytes == 0) {
            if (end > first) copy_run(slot_ + first, offset_ + first, end - first, method);
        } else {
            for (std::size_t at = first; at < end; at += item)
                copy_run(slot_ + at, offset_ + at / item * stride(), item, method);
        }
        if (method.shares_slot) share_lines(slot_ + first, end - first);
        if (lead_bytes_ != 0 && first == 0)
            pad_on_host(spec_, slot_ - lead_bytes_, lead_bytes_, slot_);
        if (tail_bytes_ != 0 && end == bytes_)
            pad_on_host(spec_, slot_ + bytes_, tail_bytes_, slot_ + bytes_ - item);
    }

private:
    transfer(const tag_spec& spec, const endpoint& bound, bool inward) noexcept
        : spec_(spec), bound_(bound), inward_(inward) {}

    std::size_t stride() const noexcept {
        return bound_.pitch_bytes != 0 ? bound_.pitch_bytes : spec_.item_bytes();
    }

    // Small enough that the driver, which copies too, is soon back to issuing. Whole items where a
    // piece must find rows, or the item at an edge.
    std::size_t piece_bytes() const noexcept {
        constexpr std::size_t usual = 128 * kib;
        const bool whole_items = bound_.pitch_bytes != 0 || spec_.has_halo();
        return whole_items ? round_up(usual, spec_.item_bytes()) : usual;
    }

    void copy_run(char* slot, std::size_t offset, std::size_t bytes, staging_method method) const {
        if (bound_.source != nullptr)
            bound_.source->read_at(slot, offset, bytes);
        else if (inward_)
            streaming_copy(method.stores, slot, bound_.data + offset, bytes);
        else
            streaming_copy(method.stores, bound_.data + offset, slot, bytes);
    }

    void pad(stream_ref on, char* to, std::size_t bytes, const char* item) const {
        if (spec_.halo_edge == edge::zero) {
            set_bytes(on, to, 0, bytes);
            return;
        }
        copy_bytes(on, to, item, spec_.item_bytes());
        repeat_bytes(on, to, spec_.item_bytes(), bytes);
    }

    const tag_spec& spec_;
    const endpoint& bound_;
    bool inward_;
    char* slot_ = nullptr;
    std::size_t offset_ = 0; ///< Into the binding, in bytes.
    std::size_t bytes_ = 0;
    std::size_t lead_bytes_ = 0; ///< Of halo that lies before the data.
    std::size_t tail_bytes_ = 0;
};

} // namespace sluice::detail::inline SLUICE_ABI
