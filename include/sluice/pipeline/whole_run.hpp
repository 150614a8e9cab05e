#pragma once

// Constants, states and partials: what is copied once a run, and not once a chunk.

#include <sluice/pipeline/run_state.hpp>
#include <sluice/resource/copy.hpp>

#include <cstring>
#include <string>

namespace sluice::detail::inline SLUICE_ABI {

/// Whether the host itself touches any of them, so that streams alone cannot order it.
inline bool host_touches_fixed(const run_state& run) noexcept {
    for (int tag = 0; tag < run.print.tags.size(); ++tag)
        if (!run.print.tags[tag].is_chunked() && run.shape.tags[tag].in.way == path::staged)
            return true;
    return false;
}

/// Enqueues their first values on each device's first stream. False if there are none.
inline bool enqueue_first_values(const run_state& run) {
    bool any = false;
    for (int tag = 0; tag < run.print.tags.size(); ++tag) {
        const tag_spec& spec = run.print.tags[tag];
        const tag_binding& bound = run.shape.tags[tag];
        if (spec.is_chunked()) continue;
        int copies = spec.kind == tag_kind::partial ? run.chosen.depth : 1;
        if (spec.kind == tag_kind::constant) copies = run.print.devices.size();
        for (int i = 0; i < 2 * copies; ++i) {
            const int slot = i / 2;
            const part side = i % 2 == 0 ? part::device : part::host;
            if (run.memory.size_of(tag, side, slot) == 0) continue;
            if (side == part::host && slot != 0 && spec.kind == tag_kind::constant) continue;
            const stream_ref on = run.streams.first_of_device(run.device_position(slot));
            const device_guard guard(on.device());
            char* const to = run.memory.at(tag, side, slot);
            any = true;
            // One partial starts from the input, so that the merge counts it once.
            if (spec.copied_in && (slot == 0 || spec.kind == tag_kind::constant))
                copy_bytes(on, to, bound.in.data, bound.fixed_bytes);
            else if (spec.identity.empty())
                set_bytes(on, to, 0, bound.fixed_bytes);
            else
                fill_bytes(on, to, spec.identity.data(), spec.element_bytes,
                           bound.fixed_bytes / spec.element_bytes);
        }
    }
    return any;
}

inline bool has_last_values(const run_state& run) noexcept {
    for (const int tag : run.print.outputs)
        if (!run.print.tags[tag].is_chunked()) return true;
    return false;
}

/// Copies and waits, also if the copy fails: its memory may be about to go.
inline void copy_now(stream_ref on, void* to, const void* from, std::size_t bytes) {
    const device_guard guard(on.device());
    copy_bytes(on, to, from, bytes);
    require(drain(on), "copy");
}

/// Copies states out, and merges partials, once all `chunks` are complete.
inline void deliver_last_values(const run_state& run, std::size_t chunks) {
    for (const int tag : run.print.outputs) {
        const tag_spec& spec = run.print.tags[tag];
        const std::size_t bytes = run.shape.tags[tag].fixed_bytes;
        if (spec.is_chunked() || bytes == 0) continue;
        const part home = run.routed->home[tag];
        const stream_ref on = run.streams.first_of_device(0);
        const char* result = run.memory.at(tag, home, 0);
        std::string merged;
        if (spec.kind == tag_kind::partial) {
            merged.resize(2 * bytes);
            copy_now(on, merged.data(), result, bytes);
            for (int slot = 1; slot < run.chosen.depth && static_cast<std::size_t>(slot) < chunks;
                 ++slot) {
                copy_now(run.streams.first_of_device(run.device_position(slot)),
                         merged.data() + bytes, run.memory.at(tag, home, slot), bytes);
                spec.merge(merged.data(), merged.data() + bytes, bytes / spec.element_bytes);
            }
            result = merged.data();
        }
        copy_now(on, run.shape.tags[tag].out.data, result, bytes);
    }
}

} // namespace sluice::detail::inline SLUICE_ABI
