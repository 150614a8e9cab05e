#pragma once

#include <sluice/exec/event_table.hpp>
#include <sluice/exec/monitor.hpp>
#include <sluice/exec/sequencer.hpp>
#include <sluice/pipeline/stages.hpp>
#include <sluice/pipeline/transfers.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// Puts a routed plan's device steps on their streams, with their waits and records.
class device_steps {
public:
    device_steps(const run_state& run, stage_caller& stages, const sequencer& order,
                 const monitor& watch) noexcept
        : run_(run), stages_(stages), order_(order), monitor_(watch) {}

    /// Events are reused after `ring` chunks.
    void prepare(int ring, bool report_ends) {
        ring_ = static_cast<std::size_t>(ring);
        report_ends_ = report_ends;
        const step_graph& graph = run_.routed->graph;
        // A pipeline that runs again makes all its events now, so that a longer run makes none.
        const std::size_t items = run_.shape.items;
        const std::size_t needed =
            run_.print.runs_once || items == 0 ? divide_up(items, run_.capacity()) : ring_;
        const int count = static_cast<int>(lesser(needed, ring_));
        for (int step = 0; step < graph.nodes.size(); ++step)
            if (!graph.nodes[step].on_host) events_.provide(step + 1, count, run_.print.devices);
        events_.provide(0, 1, run_.print.devices);
        has_end_.clear();
        has_end_.resize(run_.streams.size());
    }

    /// `chunks` is the run's number of chunks, or more if that is not known yet.
    void enqueue(int step, const extent& chunk, std::size_t chunks) {
        const step_graph::node& node = run_.routed->graph.nodes[step];
        const int stream = stream_index(step, chunk.index);
        const stream_ref on = run_.streams[stream];
        const device_guard guard(on.device());

        for (const dependency& edge : node.before) {
            const std::size_t lag = order_.lag(edge.of);
            if (chunk.index >= lag && is_elsewhere(edge.step, chunk.index - lag, stream))
                require(api::wait_event(on, event_of(edge.step, chunk.index - lag)), "a wait");
        }
        if (monitor_.shaking()) poison(step, chunk, on);
        step_instance what{step, chunk.index};
        monitor_.begin_device_step(what, on);
        what.bytes = perform(run_.routed->steps[step], chunk, on);
        monitor_.end_device_step(what, on);

        bool awaited = node.is_last && report_ends_;
        for (const dependency& edge : node.after) {
            const std::size_t waiter = chunk.index + order_.lag(edge.of);
            awaited = awaited || (waiter < chunks && (run_.routed->graph.nodes[edge.step].on_host ||
                                                      is_elsewhere(edge.step, waiter, stream)));
        }
        if (awaited) require(api::record_event(event_of(step, chunk.index), on), "a record");
        if (node.is_last) has_end_[stream] = true;
    }

    /// Whether a step that the host waits for is over. Its record must have been issued.
    bool has_finished(int step, std::size_t chunk) const {
        return finished(api::query_event(event_of(step, chunk)), "waiting for a step");
    }

    /// Has every stream wait for what is on its device's first stream.
    void fan_out() const {
        const lane_streams& streams = run_.streams;
        for (int position = 0; position < run_.print.devices.size(); ++position) {
            const native_event ready = events_.at(0, 0, position);
            require(api::record_event(ready, streams.first_of_device(position)), "a record");
            for (int i = 0; i < streams.size(); ++i)
                require(api::wait_event(streams[i], ready), "a wait");
        }
    }

    /// Waits for the streams on which chunks end, and so for all the others.
    void sync_ends() const {
        for (int i = 0; i < has_end_.size(); ++i)
            if (has_end_[i]) run_.streams[i].sync();
    }

private:
    int slot_of(std::size_t chunk) const noexcept {
        return static_cast<int>(chunk % static_cast<std::size_t>(run_.chosen.depth));
    }

    int stream_index(int step, std::size_t chunk) const noexcept {
        const int lane = run_.routed->names.schedule.steps[step].lane;
        return run_.streams.index_of(lane, slot_of(chunk));
    }

    /// Whether it is a device step on another stream than `stream`.
    bool is_elsewhere(int step, std::size_t chunk, int stream) const noexcept {
        return !run_.routed->graph.nodes[step].on_host && stream_index(step, chunk) != stream;
    }

    native_event event_of(int step, std::size_t chunk) const noexcept {
        return events_.at(step + 1, static_cast<int>(chunk % ring_),
                          run_.device_position(slot_of(chunk)));
    }

    /// Returns the bytes that it moves.
    std::size_t perform(const routed_step& step, const extent& chunk, stream_ref on) {
        const int tag = step.subject;
        switch (step.what) {
        case operation::kernel: stages_.enqueue(step.subject, chunk, on); return 0;
        case operation::upload: return move(transfer::inward(run_, tag, part::device, chunk), on);
        case operation::download:
            return move(transfer::outward(run_, tag, part::device, chunk), on);
        case operation::to_device:
            return move(tag, part::host, part::device, run_.span_bytes(tag, chunk), chunk, on);
        case operation::to_host:
            return move(tag, part::device, part::host, run_.span_bytes(tag, chunk), chunk, on);
        case operation::fetch_count:
            return move(tag, part::device_count, part::host_count, sizeof(unsigned long long),
                        chunk, on);
        default: return 0;
        }
    }

    static std::size_t move(const transfer& copy, stream_ref on) {
        copy.enqueue(on);
        return copy.bytes();
    }

    std::size_t move(int tag, part from, part to, std::size_t bytes, const extent& chunk,
                     stream_ref on) const {
        copy_bytes(on, run_.memory.at(tag, to, chunk.slot), run_.memory.at(tag, from, chunk.slot),
                   bytes);
        return bytes;
    }

    /// Spoils what the slot's last holder left in the buffers that this step is the first to touch.
    void poison(int step, const extent& chunk, stream_ref on) const {
        const plan& schedule = run_.routed->names.schedule;
        for (const buffer_access& access : schedule.steps[step].accesses) {
            bool first = schedule.buffers[access.buffer] == sharing::per_slot &&
                         access.buffer % parts_per_tag == static_cast<int>(part::device);
            for (int earlier = 0; first && earlier < step; ++earlier)
                for (const buffer_access& other : schedule.steps[earlier].accesses)
                    first = first && other.buffer != access.buffer;
            const int tag = access.buffer / parts_per_tag;
            if (first)
                set_bytes(on, run_.memory.at(tag, part::device, chunk.slot), poison_byte,
                          run_.memory.size_of(tag, part::device, chunk.slot));
        }
    }

    const run_state& run_;
    stage_caller& stages_;
    const sequencer& order_;
    const monitor& monitor_;
    event_table events_; ///< Ring 0 is for `fan_out`.
    list<bool> has_end_;
    std::size_t ring_ = 1;
    bool report_ends_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
