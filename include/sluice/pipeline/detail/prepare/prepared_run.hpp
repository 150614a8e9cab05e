#pragma once

#include <sluice/pipeline/detail/prepare/slots.hpp>

namespace SLUICE_NAMESPACE::detail {

class stage_watcher;

/// All that is decided before a run starts. A run only reads it, so the next run on the same
/// ranges can use it again.
struct prepared_run {
    const pipeline_spec& spec;
    run_bindings bindings;
    const routed_plan& routed;
    options chosen;
    slot_table memory{};
    stage_watcher* watcher = nullptr;

    std::size_t capacity() const noexcept { return chosen.chunk_items; }

    /// The chunks that may be begun and not yet issued whole.
    int window() const noexcept { return routed.has_host_steps ? 2 * chosen.depth : chosen.depth; }
    /// An event is recorded again only when every chunk that could wait for it has been issued.
    int ring() const noexcept { return window() + chosen.depth; }

    char* at(int tag, part which, int slot) const noexcept {
        return memory.at(tag, which, slot).data;
    }

    /// A chunk's own items in one part of a slot, behind their halo.
    char* payload(int tag, part which, int slot) const noexcept {
        return at(tag, which, slot) + spec.tags[tag].halo_before * spec.tags[tag].item_bytes();
    }

    std::size_t appendable_elements(int tag) const {
        return spec.tags[tag].slot_bytes(capacity()) / spec.tags[tag].element_bytes;
    }
};

} // namespace SLUICE_NAMESPACE::detail
