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
    bool ends_short = false; ///< Its last item may lack some bytes.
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
        : run_(run), ring_(run.ring()), missing_(run.bindings.missing_bytes),
          appended_(run.spec.tags.size()) {
        for (const int tag : run.spec.inputs)
            if (run.spec.tags[tag].cut) cut_tag_ = tag;
        const std::size_t items = run.bindings.items;
        if (run.routed.read_step == none && (cut_tag_ == none || items <= run.capacity()))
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
        const bool is_last = chunk.ends_short = left <= run_.capacity();
        chunk.items = std::min(left, run_.capacity());
        if (cut_tag_ != none && !is_last) {
            const tag_spec& tag = run_.spec.tags[cut_tag_];
            chunk.items = cut_elements(
                tag, run_.bindings.tags[cut_tag_].in.data->contiguous + items_ * tag.element_bytes,
                chunk.items);
            if (chunk.items == 0) refuse_long_record(tag, items_, run_.capacity());
        }
        add(chunk);
        if (is_last) end_here();
    }

    /// Adds what the sources gave, of which `lead` is one; a chunk without items is their end.
    /// `missing` is what their last items lack. @throws error if a range beside them does not fit.
    void add_from_sources(chunk_extent chunk, const tag_spec& lead, list<std::size_t> missing) {
        // What the last chunk lacked is what the data lacks.
        if (chunk.items == 0) missing = missing_;
        run_.bindings.fit({lead, "input", chunk.offset + chunk.items}, chunk.items != 0, missing);
        if (chunk.items == 0) return end_here();
        chunk.ends_short = std::any_of(missing.begin(), missing.end(),
                                       [](std::size_t bytes) { return bytes != 0; });
        if (chunk.ends_short) missing_ = std::move(missing);
        add(chunk);
    }

    void end_here() noexcept { total_ = known_; }

    /// What the last item of a chunk lacks.
    std::size_t missing_bytes(int tag, const chunk_extent& chunk) const noexcept {
        return chunk.ends_short ? missing_[tag] : 0;
    }
    std::size_t appended_bytes(int tag) const noexcept { return appended_[tag]; }

    /// Finds the place in the output for what a chunk appended. @throws error if there is none.
    void place_appended(int index, const chunk_extent& chunk) {
        const tag_spec& tag = run_.spec.tags[index];
        appended_count& count = run_.memory.count(index, chunk.slot);
        if (count.elements > run_.appendable_elements(index))
            refuse("append",
                   "a chunk appended %llu elements to '%s', which has room for %zu; raise its "
                   "width or at_most",
                   count.elements, tag.name.c_str(), run_.appendable_elements(index));
        count.output_offset = appended_[index];
        appended_[index] += count.elements * tag.element_bytes;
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
        return chunk.items * tag.item_bytes() - missing_bytes(index, chunk);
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
    int place_of(std::size_t chunk) const noexcept {
        return static_cast<int>(chunk % static_cast<std::size_t>(ring_.size()));
    }

    void add(const chunk_extent& chunk) {
        ring_[place_of(known_++)] = chunk;
        items_ += chunk.items;
    }

    const prepared_run& run_;
    list<chunk_extent> ring_;
    list<std::size_t> missing_;  ///< By tag.
    list<std::size_t> appended_; ///< By tag, the bytes so far.
    std::size_t known_ = 0;
    std::size_t items_ = 0;
    std::size_t total_ = unknown_length;
    int cut_tag_ = none;
};

} // namespace SLUICE_NAMESPACE::detail
