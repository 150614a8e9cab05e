#pragma once

#include <sluice/exec/monitor.hpp>
#include <sluice/pipeline/run_state.hpp>
#include <sluice/resource/graph.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// Calls bodies with their chunk's memory, and keeps the graphs of those that are replayed.
class stage_caller {
public:
    explicit stage_caller(const run_state& run) noexcept : run_(run) {}

    /// Before a run, so that workers find the table as it will stay.
    void prepare() {
        calls_.resize(run_.print.steps.origins.size());
        for (list<call>& by_slot : calls_)
            by_slot.resize(greater(by_slot.size(), run_.chosen.depth));
    }

    /// `step` is the stage's step in the declared plan.
    void call_on_host(int step, const extent& chunk) {
        call& kept = calls_[step][chunk.slot];
        gather(step, chunk, kept);
        stage_of(step).body(describe(chunk, stream_ref(native_stream{}, none)), kept.views.begin());
    }

    void enqueue(int step, const extent& chunk, stream_ref on) {
        for (const buffer_access& access : run_.print.steps.schedule.steps[step].accesses)
            if (run_.print.tags[access.buffer].appended && access.mode == access_mode::write)
                set_bytes(on, run_.memory.at(access.buffer, part::device_count, chunk.slot), 0,
                          sizeof(unsigned long long));

        const stage_spec& stage = stage_of(step);
        const sluice::chunk given = describe(chunk, on);
        const bool replays = stage.replay && is_full(step, chunk);
        call& kept = replays ? calls_[step][chunk.slot] : plain_;
        const bool same_memory = gather(step, chunk, kept);
        const auto launch = [&] {
            stage.body(given, kept.views.begin());
            monitor::require_launches();
        };
        if (!replays) {
            launch();
            return;
        }
        if (!same_memory || kept.items != chunk.items || !kept.captured) {
            kept.captured = {};
            kept.captured = box<graph>(new graph(graph::capture(on, launch)));
            kept.items = chunk.items;
        }
        kept.captured->launch(on);
    }

private:
    struct call {
        list<raw_view> views{};
        box<graph> captured{};
        std::size_t items = 0;
    };

    const stage_spec& stage_of(int step) const noexcept {
        return run_.print.stages[run_.print.steps.origins[step].subject];
    }

    sluice::chunk describe(const extent& chunk, stream_ref on) const noexcept {
        return {on,         chunk.index, chunk.offset, chunk.items, run_.capacity(),
                chunk.slot, on.device()};
    }

    bool is_full(int step, const extent& chunk) const noexcept {
        for (const buffer_access& access : run_.print.steps.schedule.steps[step].accesses)
            if (chunk.is_last && run_.shape.tags[access.buffer].missing_bytes != 0) return false;
        return chunk.items == run_.capacity();
    }

    /// Puts the body's parameters in `into`, and says whether they are what it held.
    bool gather(int step, const extent& chunk, call& into) const {
        if (run_.print.declared.how == style::schedule) return true;
        const detail::step& stage = run_.print.steps.schedule.steps[step];
        into.views.resize(stage.accesses.size());
        bool same = true;
        for (int i = 0; i < stage.accesses.size(); ++i) {
            const raw_view view = view_of(stage.accesses[i].buffer, stage.on_host, chunk);
            same = same && view == into.views[i];
            into.views[i] = view;
        }
        return same;
    }

    raw_view view_of(int tag, bool on_host, const extent& chunk) const {
        const tag_spec& spec = run_.print.tags[tag];
        const slots& memory = run_.memory;
        if (spec.kind == tag_kind::per_slot) return {memory.object(tag, chunk.slot)};
        if (spec.appended && !on_host)
            return {memory.at(tag, part::device, chunk.slot), run_.appendable_elements(tag),
                    reinterpret_cast<unsigned long long*>(
                        memory.at(tag, part::device_count, chunk.slot))};

        const std::size_t size = run_.span_bytes(tag, chunk) / spec.element_bytes;
        const bool mapped = run_.routed->routes[tag].mapped;
        const endpoint& bound = spec.copied_in ? run_.shape.tags[tag].in : run_.shape.tags[tag].out;
        if (mapped && bound.way <= path::device)
            return {static_cast<char*>(bound.where.device_address) +
                        chunk.offset * spec.item_bytes(),
                    size};
        char* const data =
            memory.at(tag, on_host || mapped ? part::host : part::device, chunk.slot);
        return {mapped ? memory.as_device_sees(data) : data, size};
    }

    const run_state& run_;
    list<list<call>> calls_; ///< By declared step, then slot.
    call plain_;
};

} // namespace sluice::detail::inline SLUICE_ABI
