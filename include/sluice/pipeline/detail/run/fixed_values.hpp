#pragma once

// Constants, states and partials: what is copied once a run, and not once a chunk.

#include <sluice/engine/transfer.hpp>
#include <sluice/pipeline/detail/prepare/prepared_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Whether the host itself reads any of them, so that streams alone cannot order it.
inline bool host_reads_fixed_values(const prepared_run& run) noexcept {
    return std::any_of(run.spec.inputs.begin(), run.spec.inputs.end(), [&](int tag) {
        return !run.spec.tags[tag].is_chunked() && run.bindings.tags[tag].in.way == path::staged;
    });
}

inline bool has_last_values(const prepared_run& run) noexcept {
    return std::any_of(run.spec.outputs.begin(), run.spec.outputs.end(),
                       [&](int tag) { return !run.spec.tags[tag].is_chunked(); });
}

/// Enqueues their first values on each device's first stream. False if there are none.
inline bool enqueue_first_values(const prepared_run& run, const lane_streams& streams) {
    bool any = false;
    for (int index = 0; index < run.spec.tags.size(); ++index) {
        const tag_spec& tag = run.spec.tags[index];
        const tag_binding& bound = run.bindings.tags[index];
        if (tag.is_chunked()) continue;
        const bool is_constant = tag.kind == tag_kind::constant;
        const int copies = is_constant                     ? run.spec.devices.size()
                           : tag.kind == tag_kind::partial ? run.chosen.depth
                                                           : 1;
        for (int slot = 0; slot < std::min(copies, run.chosen.depth); ++slot) {
            for (const part side : {part::device, part::host}) {
                const slot_table::place& to = run.memory.at(index, side, slot);
                if (to.bytes == 0 || (side == part::host && slot != 0 && is_constant)) continue;
                const stream_ref on = streams.first_of_device(slot % run.spec.devices.size());
                const device_guard guard(on.device());
                any = true;
                // One partial starts from the input, so that the merge counts it once.
                if (tag.copied_in && (slot == 0 || is_constant))
                    transfer{bound.in.data.get(), 0, to.bytes, to.data}.enqueue(on);
                else if (tag.identity.empty())
                    set_bytes(on, to.data, 0, to.bytes);
                else
                    fill_bytes(on, to.data, tag.identity.data(), tag.element_bytes,
                               to.bytes / tag.element_bytes);
            }
        }
    }
    return any;
}

/// Copies states out, and merges partials, once all `chunks` are complete.
inline void deliver_last_values(const prepared_run& run, const lane_streams& streams,
                                std::size_t chunks) {
    // It waits also if the copy fails: `merged` may be about to go.
    const auto copy_now = [&](int slot, callback_ref<void(stream_ref)> enqueue) {
        const stream_ref on = streams.first_of_device(slot % run.spec.devices.size());
        const device_guard guard(on.device());
        enqueue(on);
        require(drain(on), "copy");
    };
    for (const int index : run.spec.outputs) {
        const tag_spec& tag = run.spec.tags[index];
        const std::size_t bytes = run.bindings.tags[index].fixed_bytes;
        if (tag.is_chunked() || bytes == 0) continue;
        const part home = run.routed.home[index];
        std::string merged(tag.kind == tag_kind::partial ? 2 * bytes : 0, '\0');
        for (int slot = 0; !merged.empty() && slot < run.chosen.depth &&
                           (slot == 0 || static_cast<std::size_t>(slot) < chunks);
             ++slot) {
            copy_now(slot, [&](stream_ref on) {
                copy_bytes(on, &merged[slot == 0 ? 0 : bytes], run.at(index, home, slot), bytes);
            });
            if (slot != 0)
                tag.merge(merged.data(), merged.data() + bytes, bytes / tag.element_bytes);
        }
        char* const result = merged.empty() ? run.at(index, home, 0) : merged.data();
        copy_now(0, [&](stream_ref on) {
            transfer{run.bindings.tags[index].out.data.get(), 0, bytes, result, direction::outward}
                .enqueue(on);
        });
    }
}

} // namespace SLUICE_NAMESPACE::detail
