#pragma once

#include <sluice/pipeline/run_state.hpp>

#include <cstdint>

namespace sluice::detail::inline SLUICE_ABI {

/// The chunks of a run, as they become known. It remembers the latest `ring` of them.
class chunk_list {
public:
    explicit chunk_list(run_state& run) noexcept : run_(run) {}

    void restart(int ring) {
        ring_.resize(ring);
        known_ = items_ = 0;
        cut_tag_ = none;
        for (const int tag : run_.print.inputs)
            if (run_.print.tags[tag].cut) cut_tag_ = tag;
        const std::size_t items = run_.shape.items;
        const bool regular =
            items != unknown_length && (cut_tag_ == none || items <= run_.capacity());
        total_ = regular ? divide_up(items, run_.capacity()) : unknown_length;
    }

    std::size_t known() const noexcept { return known_; }
    /// `unknown_length` until the last chunk is known.
    std::size_t total() const noexcept { return total_; }
    bool has_ended() const noexcept { return known_ == total_; }
    bool has_cut() const noexcept { return cut_tag_ != none; }

    const extent& operator[](std::size_t chunk) const noexcept { return ring_[place_of(chunk)]; }

    std::size_t items_before(std::size_t chunk) const noexcept {
        return chunk < known_ ? (*this)[chunk].offset : items_;
    }

    /// The next chunk, with no items yet.
    extent next() const noexcept {
        return {known_, items_, 0,
                static_cast<int>(known_ % static_cast<std::size_t>(run_.chosen.depth))};
    }

    /// Adds the next chunk of bindings whose length is known.
    void add_from_ranges() {
        extent chunk = next();
        const std::size_t left = run_.shape.items - items_;
        chunk.is_last = left <= run_.capacity();
        chunk.items = lesser(left, run_.capacity());
        if (cut_tag_ != none && !chunk.is_last) {
            const tag_spec& spec = run_.print.tags[cut_tag_];
            chunk.items = cut_elements(
                spec, run_.shape.tags[cut_tag_].in.data + items_ * spec.element_bytes, chunk.items);
            if (chunk.items == 0) refuse_long_record(spec, items_, run_.capacity());
        }
        add(chunk);
    }

    /// Adds what the sources gave; a chunk without items is their end.
    /// @throws error if a range that is bound beside them does not fit.
    void add_from_sources(const extent& chunk) {
        for (int tag = 0; tag < run_.shape.tags.size(); ++tag) {
            const tag_spec& spec = run_.print.tags[tag];
            if (!spec.is_chunked() || spec.appended) continue;
            const bool ends = chunk.items == 0 || chunk.is_last;
            check_fit(tag, run_.shape.tags[tag].in, chunk, ends);
            check_fit(tag, run_.shape.tags[tag].out, chunk, false);
        }
        if (chunk.items == 0)
            end_here();
        else
            add(chunk);
    }

    void end_here() noexcept { total_ = known_; }

private:
    int place_of(std::size_t chunk) const noexcept {
        return static_cast<int>(chunk % static_cast<std::size_t>(ring_.size()));
    }

    void add(const extent& chunk) {
        ring_[place_of(known_++)] = chunk;
        items_ += chunk.items;
        if (chunk.is_last) end_here();
    }

    void check_fit(int tag, const endpoint& bound, const extent& chunk, bool exactly) const {
        if (!bound.has_length()) return;
        const tag_spec& spec = run_.print.tags[tag];
        const std::size_t has = bound.pitch_bytes == 0
                                    ? bound.bytes
                                    : run_shape::items_in(spec, bound) * spec.item_bytes();
        const std::size_t needs = chunk.offset * spec.item_bytes() + run_.payload_bytes(tag, chunk);
        if (has < needs || (exactly && has != needs))
            refuse("run", "'%s' is bound to %zu items, which is %s than the source has",
                   spec.name().c_str(), has / spec.item_bytes(), has < needs ? "fewer" : "more");
    }

    run_state& run_;
    list<extent> ring_;
    std::size_t known_ = 0;
    std::size_t items_ = 0;
    std::size_t total_ = 0;
    int cut_tag_ = none;
};

} // namespace sluice::detail::inline SLUICE_ABI
