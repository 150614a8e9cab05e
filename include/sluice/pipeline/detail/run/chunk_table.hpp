#pragma once

#include <sluice/engine/transfer.hpp>
#include <sluice/pipeline/detail/prepare/prepared_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Which items a chunk has, and where it is.
struct chunk_extent {
    std::size_t index = 0;
    std::size_t offset = 0;
    std::size_t items = 0;
    int slot = 0;
    bool is_last = false; ///< Known wherever the last item is short.
};

/// How many of `count` elements go into a chunk that must be cut; 0 if no record ends in them.
inline std::size_t cut_elements(const tag_spec& tag, const char* elements, std::size_t count) {
    const std::size_t whole = tag.cut(elements, count);
    if (whole > count)
        refuse("run", "the cut of '%s' returned %zu, but was given only %zu elements",
               tag.name.c_str(), whole, count);
    return whole;
}

[[noreturn]] inline void refuse_long_record(const tag_spec& tag, std::size_t offset,
                                            std::size_t capacity) {
    refuse("record",
           "the record of '%s' at offset %zu is longer than a chunk of %zu; raise chunk_items",
           tag.name.c_str(), offset, capacity);
}

/// The chunks of a run and their sizes, as they become known. It remembers the latest of them.
class chunk_table {
public:
    explicit chunk_table(const prepared_run& run)
        : run_(run), ring_(run.ring()), tags_(run.spec.tags.size()) {
        for (int tag = 0; tag < tags_.size(); ++tag) {
            tags_[tag].missing_bytes = run.bindings.tags[tag].missing_bytes;
            if (run.spec.tags[tag].cut) cut_tag_ = tag;
        }
        const std::size_t items = run.bindings.items;
        if (items != unknown_length && (cut_tag_ == none || items <= run.capacity()))
            total_ = divide_up(items, run.capacity());
    }

    std::size_t known() const noexcept { return known_; }
    /// `unknown_length` until the last chunk is known.
    std::size_t total() const noexcept { return total_; }
    bool has_ended() const noexcept { return known_ == total_; }
    bool has_cut() const noexcept { return cut_tag_ != none; }

    const chunk_extent& operator[](std::size_t chunk) const noexcept {
        return ring_[place_of(chunk)];
    }
    std::size_t items_before(std::size_t chunk) const noexcept {
        return chunk < known_ ? (*this)[chunk].offset : items_;
    }

    /// The next chunk, with no items yet.
    chunk_extent next() const noexcept {
        return {known_, items_, 0,
                static_cast<int>(known_ % static_cast<std::size_t>(run_.chosen.depth))};
    }

    /// Adds the next chunk of bindings whose length is known.
    void add_from_views() {
        chunk_extent chunk = next();
        const std::size_t left = run_.bindings.items - items_;
        chunk.is_last = left <= run_.capacity();
        chunk.items = std::min(left, run_.capacity());
        if (cut_tag_ != none && !chunk.is_last) {
            const tag_spec& tag = run_.spec.tags[cut_tag_];
            chunk.items = cut_elements(
                tag, run_.bindings.tags[cut_tag_].in.data->contiguous + items_ * tag.element_bytes,
                chunk.items);
            if (chunk.items == 0) refuse_long_record(tag, items_, run_.capacity());
        }
        add(chunk);
    }

    /// Adds what the sources gave; a chunk without items is their end.
    /// @throws error if a range that is bound beside them does not fit.
    void add_from_sources(const chunk_extent& chunk) {
        for (int tag = 0; tag < tags_.size(); ++tag) {
            if (!run_.spec.tags[tag].is_chunked() || run_.spec.tags[tag].appended) continue;
            check_fit(tag, run_.bindings.tags[tag].in, chunk, chunk.items == 0 || chunk.is_last);
            check_fit(tag, run_.bindings.tags[tag].out, chunk, false);
        }
        if (chunk.items == 0)
            end_here();
        else
            add(chunk);
    }

    void end_here() noexcept { total_ = known_; }

    /// Says that the last item of a source lacks `bytes`.
    void note_short_item(int input, std::size_t bytes) noexcept {
        tags_[input].missing_bytes = bytes;
        for (int tag = 0; tag < tags_.size(); ++tag)
            if (const auto missing = run_.bindings.missing_with(tag, input, bytes))
                tags_[tag].missing_bytes = *missing;
    }

    std::size_t missing_bytes(int tag) const noexcept { return tags_[tag].missing_bytes; }
    std::size_t appended_bytes(int tag) const noexcept { return tags_[tag].appended_bytes; }

    /// Finds the place in the output for what a chunk appended. @throws error if there is none.
    void place_appended(int index, const chunk_extent& chunk) {
        const tag_spec& tag = run_.spec.tags[index];
        appended_count& count = run_.memory.count(index, chunk.slot);
        if (count.elements > run_.appendable_elements(index))
            refuse("append",
                   "a chunk appended %llu elements to '%s', which has room for %zu; raise its "
                   "width or at_most",
                   count.elements, tag.name.c_str(), run_.appendable_elements(index));
        count.output_offset = tags_[index].appended_bytes;
        tags_[index].appended_bytes += count.elements * tag.element_bytes;
        if (const view* const out = run_.bindings.tags[index].out.data.get();
            out != nullptr && appended_bytes(index) > out->size)
            refuse(
                "append",
                "the output '%s' overflows its range of %zu elements; bind a longer one, or a sink",
                tag.name.c_str(), out->size / tag.element_bytes);
    }

    /// The bytes of a chunk's own items in a buffer: no halo, and only what was appended.
    std::size_t payload_bytes(int index, const chunk_extent& chunk) const noexcept {
        const tag_spec& tag = run_.spec.tags[index];
        if (tag.appended) return run_.memory.count(index, chunk.slot).elements * tag.element_bytes;
        return chunk.items * tag.item_bytes() - (chunk.is_last ? missing_bytes(index) : 0);
    }

    /// The bytes that a body sees.
    std::size_t span_bytes(int index, const chunk_extent& chunk) const noexcept {
        const tag_spec& tag = run_.spec.tags[index];
        if (!tag.is_chunked()) return run_.bindings.tags[index].fixed_bytes;
        return payload_bytes(index, chunk) + tag.halo_items() * tag.item_bytes();
    }

    /// From the input to one part of the chunk's slot, halo included.
    transfer inward(int tag, part side, const chunk_extent& chunk) const noexcept {
        return {run_.bindings.tags[tag].with_halo.get(),
                chunk.offset * run_.spec.tags[tag].item_bytes(), span_bytes(tag, chunk),
                run_.at(tag, side, chunk.slot), direction::inward};
    }

    transfer outward(int index, part side, const chunk_extent& chunk) const noexcept {
        const tag_spec& tag = run_.spec.tags[index];
        return {run_.bindings.tags[index].out.data.get(),
                tag.appended ? run_.memory.count(index, chunk.slot).output_offset
                             : chunk.offset * tag.item_bytes(),
                payload_bytes(index, chunk), run_.payload(index, side, chunk.slot),
                direction::outward};
    }

private:
    struct tag_sizes {
        std::size_t missing_bytes = 0;  ///< What the last item lacks.
        std::size_t appended_bytes = 0; ///< So far.
    };

    int place_of(std::size_t chunk) const noexcept {
        return static_cast<int>(chunk % static_cast<std::size_t>(ring_.size()));
    }

    void add(const chunk_extent& chunk) {
        ring_[place_of(known_++)] = chunk;
        items_ += chunk.items;
        if (chunk.is_last) end_here();
    }

    void check_fit(int index, const located_endpoint& bound, const chunk_extent& chunk,
                   bool exactly) const {
        if (!bound.data) return;
        const tag_spec& tag = run_.spec.tags[index];
        const std::size_t has = bound.data->size;
        const std::size_t needs = chunk.offset * tag.item_bytes() + payload_bytes(index, chunk);
        if (has < needs || (exactly && has != needs))
            refuse("run", "'%s' is bound to %zu items, which is %s than the source has",
                   tag.name.c_str(), has / tag.item_bytes(), has < needs ? "fewer" : "more");
    }

    const prepared_run& run_;
    list<chunk_extent> ring_;
    list<tag_sizes> tags_;
    std::size_t known_ = 0;
    std::size_t items_ = 0;
    std::size_t total_ = unknown_length;
    int cut_tag_ = none;
};

} // namespace SLUICE_NAMESPACE::detail
