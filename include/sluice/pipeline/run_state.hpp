#pragma once

#include <sluice/exec/lane_streams.hpp>
#include <sluice/pipeline/blueprint.hpp>
#include <sluice/pipeline/routed_plan.hpp>
#include <sluice/pipeline/run_shape.hpp>
#include <sluice/pipeline/slots.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// Which items a chunk has, and where it is.
struct extent {
    std::size_t index = 0;
    std::size_t offset = 0;
    std::size_t items = 0;
    int slot = 0;
    bool is_last = false; ///< Known wherever the last item is short.
};

/// What the steps of a run work on. The core fills it in before each run.
class run_state {
public:
    blueprint print;
    lane_streams streams;
    slots memory; // After the streams, on which a pool's memory is freed.
    run_shape shape;
    const routed_plan* routed = nullptr;
    options chosen;
    stop_flag stop_reading{false}; ///< The run is cancelled, or has failed.
    stop_flag stop_writing{false}; ///< It has failed.

    std::size_t capacity() const noexcept { return chosen.chunk_items; }
    int device_position(int slot) const noexcept { return slot % print.devices.size(); }

    /// The bytes of a chunk's own items in a buffer: no halo, and only what was appended.
    std::size_t payload_bytes(int tag, const extent& chunk) const noexcept {
        const tag_spec& spec = print.tags[tag];
        if (spec.appended) return memory.count(tag, chunk.slot).elements * spec.element_bytes;
        return chunk.items * spec.item_bytes() -
               (chunk.is_last ? shape.tags[tag].missing_bytes : 0);
    }

    /// The bytes that a body sees.
    std::size_t span_bytes(int tag, const extent& chunk) const noexcept {
        const tag_spec& spec = print.tags[tag];
        if (!spec.is_chunked()) return shape.tags[tag].fixed_bytes;
        return payload_bytes(tag, chunk) + (spec.halo_before + spec.halo_after) * spec.item_bytes();
    }

    /// A chunk's own items in one part of its slot.
    char* payload(int tag, part which, const extent& chunk) const noexcept {
        const tag_spec& spec = print.tags[tag];
        return memory.at(tag, which, chunk.slot) + spec.halo_before * spec.item_bytes();
    }

    std::size_t appendable_elements(int tag) const {
        return slots::bytes_for(print.tags[tag], capacity()) / print.tags[tag].element_bytes;
    }
};

/// Fills slots from sources of unknown length.
class chunk_reader {
public:
    virtual ~chunk_reader() = default;

    /// Fills `chunk.slot` and sets `chunk.items`, which is 0 at the end.
    virtual void read(extent& chunk) = 0;
};

/// How many of `count` elements go into a chunk that must be cut; 0 if no record ends in them.
inline std::size_t cut_elements(const tag_spec& spec, const char* elements, std::size_t count) {
    const std::size_t whole = spec.cut(elements, count);
    if (whole > count)
        refuse("run", "the cut of '%s' returned %zu, but was given only %zu elements",
               spec.name().c_str(), whole, count);
    return whole;
}

[[noreturn]] inline void refuse_long_record(const tag_spec& spec, std::size_t offset,
                                            std::size_t capacity) {
    refuse("record",
           "the record of '%s' at offset %zu is longer than a chunk of %zu; raise chunk_items",
           spec.name().c_str(), offset, capacity);
}

} // namespace sluice::detail::inline SLUICE_ABI
