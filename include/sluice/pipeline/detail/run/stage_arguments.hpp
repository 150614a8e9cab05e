#pragma once

// What a stage's body is given for a chunk.

#include <sluice/pipeline/detail/run/chunk_table.hpp>

namespace SLUICE_NAMESPACE::detail {

inline raw_span stage_argument(const prepared_run& run, const chunk_table& chunks, int index,
                               bool on_host, const chunk_extent& chunk) {
    const tag_spec& tag = run.spec.tags[index];
    if (tag.kind == tag_kind::per_slot) return {run.at(index, part::device, chunk.slot)};
    if (tag.appended && !on_host)
        return {
            run.at(index, part::device, chunk.slot), run.appendable_elements(index),
            reinterpret_cast<unsigned long long*>(run.at(index, part::device_count, chunk.slot))};

    const std::size_t size = chunks.span_bytes(index, chunk) / tag.element_bytes;
    if (!run.routed.routes[index].mapped && !run.routed.routes[index].no_copy)
        return {run.at(index, on_host ? part::host : part::device, chunk.slot), size};
    const located_endpoint& bound =
        tag.copied_in ? run.bindings.tags[index].in : run.bindings.tags[index].out;
    if (!is_direct(bound.way))
        return {run.at(index, part::host, chunk.slot) + run.memory.pinned_shift, size};
    return {static_cast<char*>(bound.data->where.device_address) + chunk.offset * tag.item_bytes(),
            size};
}

/// Stands between a run and its bodies.
class stage_watcher {
public:
    /// Has the work of a declared step done, for which `body` is to be called.
    virtual void watch(const prepared_run& run, int step, const chunk_extent& chunk,
                       const raw_span* arguments, stream_ref on, callback_ref<void()> body) = 0;

protected:
    ~stage_watcher() = default;
};

/// One call of the body of a declared step.
class stage_call {
public:
    stage_call(const prepared_run& run, const chunk_table& chunks, int step,
               const chunk_extent& chunk)
        : run_(run), chunk_(chunk), step_(step), arguments_(run.spec.accesses_of(step).size() + 1) {
        const detail::step& stage = run.spec.steps.schedule.steps[step];
        for (int i = 0; i < stage.accesses.size() && !run.spec.is_schedule(); ++i)
            arguments_[i] =
                stage_argument(run, chunks, stage.accesses[i].buffer, stage.on_host, chunk);
        arguments_.back().size = chunk.items;
    }

    void operator()(stream_ref on) const {
        const auto body = [&] {
            run_.spec.stage_at(step_).body({on, chunk_.index, chunk_.offset, chunk_.items,
                                            run_.capacity(), chunk_.slot, on.device()},
                                           arguments_.begin());
        };
        if (run_.watcher == nullptr) return body();
        run_.watcher->watch(run_, step_, chunk_, arguments_.begin(), on, body);
    }

    /// All that a capture of this call would freeze.
    std::string_view frozen() const noexcept {
        return {reinterpret_cast<const char*>(arguments_.begin()),
                sizeof(raw_span) * static_cast<std::size_t>(arguments_.size())};
    }

private:
    const prepared_run& run_;
    chunk_extent chunk_;
    int step_;
    list<raw_span> arguments_; ///< With the chunk's length behind them.
};

} // namespace SLUICE_NAMESPACE::detail
