#pragma once

#include <sluice/exec/failure.hpp>
#include <sluice/exec/monitor.hpp>
#include <sluice/exec/sequencer.hpp>
#include <sluice/pipeline/chunk_list.hpp>
#include <sluice/pipeline/device_steps.hpp>
#include <sluice/pipeline/host_steps.hpp>
#include <sluice/pipeline/whole_run.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// Takes the chunks of a run through a routed plan. Nothing but `begin`, `finish` and `abandon`
/// blocks, so a run, an asynchronous run and a live feed can each wait in their own way.
class driver {
public:
    explicit driver(run_state& run) noexcept
        : run_(run), stages_(run), chunks_(run), device_(run, stages_, order_, monitor_),
          host_(run, stages_, monitor_) {}

    /// `paced` keeps the host within `depth` chunks of those that are complete, and so knows how
    /// many are. Otherwise it issues as far ahead as the plan allows.
    void begin(const run_arguments& given, bool paced) {
        const routed_plan& routed = *run_.routed;
        const int depth = run_.chosen.depth;
        failure_ = {};
        failure_.set_exact(run_.chosen.debug.serial);
        monitor_ = monitor(routed.names, run_.chosen.debug, given.trace);
        paced_ = paced;
        step_ = none;
        run_.stop_reading.store(false);
        run_.stop_writing.store(false);
        order_.restart(routed.graph, depth);
        // An event is recorded again only when every chunk that could wait for it has been issued.
        window_ = static_cast<std::size_t>(routed.has_host_steps ? 2 * depth : depth);
        const int ring = static_cast<int>(window_) + depth;
        chunks_.restart(ring);
        run_.memory.make_objects(run_.print);
        stages_.prepare();
        device_.prepare(ring, paced);
        host_.prepare(given);
        if (monitor_.shaking()) run_.memory.arm_guards(run_.streams);
        monitor_.begin_run(monitor_.tracing() ? run_.streams.all() : list<stream_ref*>(),
                           run_.chosen.threads);
        await_start(given);
    }

    /// Starts every step that can start, and says whether anything moved.
    bool advance() {
        bool moved = false;
        awaits_device_ = false;
        for (int step = 0; step < run_.routed->steps.size(); ++step) {
            if (run_.routed->steps[step].by_caller) continue;
            const bool on_host = run_.routed->graph.nodes[step].on_host;
            if (on_host) moved = collect(step) || moved;
            if (!can_start(step)) continue;
            start(step, on_host);
            moved = true;
        }
        for (int step = 0; paced_ && step < run_.routed->steps.size(); ++step)
            if (run_.routed->graph.nodes[step].is_last)
                while (observe(step)) moved = true;
        return moved;
    }

    /// Whether the next chunk of `step` can start now.
    bool can_start(int step) {
        const std::size_t chunk = order_[step].started;
        if (chunk >= chunks_.total() || chunk >= order_.issued() + window_) return false;
        if (chunk >= chunks_.known()) {
            if (paced_ && chunk >= order_.retired() + static_cast<std::size_t>(run_.chosen.depth))
                return false;
            at(step, chunk);
            if (run_.routed->read_step == none)
                chunks_.add_from_ranges();
            else if (step != run_.routed->read_step)
                return false;
        }
        while (const dependency* edge = order_.obstacle(step))
            if (!run_.routed->graph.nodes[step].on_host || !observe(edge->step)) return false;
        return true;
    }

    /// The chunk that `step` is to start next.
    extent next_chunk(int step) const noexcept {
        return step == run_.routed->read_step ? chunks_.next() : chunks_[order_[step].started];
    }

    /// Says that a live feed's user has done a step, which began at `since`.
    void done_by_caller(int step, const extent& chunk, double since) {
        at(step, chunk.index);
        ++order_[step].started;
        const double end = now();
        complete({step, chunk.index, run_.payload_bytes(run_.routed->steps[step].subject, chunk)},
                 chunk, {since, end, end - since});
    }

    /// Admits no more chunks; those that have begun are finished.
    void stop_admitting() noexcept {
        run_.stop_reading.store(true);
        chunks_.end_here();
    }

    void stop_pacing() noexcept { paced_ = false; }

    bool all_issued() const noexcept {
        return chunks_.has_ended() && order_.issued() >= chunks_.total();
    }
    std::size_t complete_chunks() const noexcept {
        return lesser(order_.retired(), chunks_.known());
    }
    const chunk_list& chunks() const noexcept { return chunks_; }
    /// Whether the last `advance` found a device step unfinished: no doorbell tells of those.
    bool awaits_device() const noexcept { return awaits_device_; }
    worker_pool& pool() noexcept { return host_.pool(); }

    /// Waits for what has been issued, and delivers states and partials.
    void finish() {
        step_ = none;
        // A cancelled run may have a source still at work on a chunk that was never admitted.
        if (run_.stop_reading.load() && run_.routed->read_step != none)
            await_tasks(run_.routed->read_step);
        if (chunks_.total() == 0)
            for (int i = 0; i < run_.streams.size(); ++i) run_.streams[i].sync();
        device_.sync_ends();
        if (monitor_.shaking()) run_.memory.check_guards(run_.print, run_.streams);
        deliver_last_values(run_, chunks_.total());
        monitor_.end_run();
    }

    /// Ends a run early: when it returns, nothing is running. Returns the streams' first failure.
    status abandon() noexcept {
        run_.stop_reading.store(true);
        run_.stop_writing.store(true);
        for (int step = 0; step < run_.routed->steps.size(); ++step)
            if (run_.routed->graph.nodes[step].on_host && !run_.routed->steps[step].by_caller)
                await_tasks(step);
        const status drained = run_.streams.drain_all();
        api::take_last_error();
        monitor_.end_run();
        // What was issued has run, unless the device failed.
        whole_chunks_ = drained == status_code::success ? order_.issued() : order_.retired();
        return drained;
    }

    /// Call it while handling the exception that ends a run.
    void note_failure() noexcept { failure_.note(std::current_exception(), step_, chunk_); }
    /// For a failure outside every step, such as a progress callback's.
    void leave_step() noexcept { step_ = none; }

    /// After `note_failure` and `abandon`.
    [[noreturn]] void raise() const {
        failure_.raise(run_.routed->names, chunks_.items_before(whole_chunks_));
    }

private:
    void at(int step, std::size_t chunk) noexcept {
        step_ = step;
        chunk_ = chunk;
    }

    void await_start(const run_arguments& given) {
        const bool host_reads =
            run_.routed->has_host_steps || chunks_.has_cut() || host_touches_fixed(run_);
        const int devices = run_.print.devices.size();
        for (const native_event event : given.after) {
            if (host_reads) event_ref(event).sync();
            for (int i = 0; !host_reads && i < devices; ++i)
                run_.streams.first_of_device(i).wait(event_ref(event));
        }
        const bool loaded = enqueue_first_values(run_);
        for (int i = 0; loaded && host_reads && i < devices; ++i)
            run_.streams.first_of_device(i).sync();
        if (!host_reads && (loaded || !given.after.empty())) device_.fan_out();
    }

    void start(int step, bool on_host) {
        const extent chunk = next_chunk(step);
        at(step, chunk.index);
        if (on_host)
            host_.start(step, chunk);
        else
            device_.enqueue(step, chunk, chunks_.total());
        ++order_[step].started;
        if (on_host && monitor_.serial() && step != run_.routed->read_step) await_tasks(step);
        if (on_host) collect(step);
        if (monitor_.serial() && monitor_.shaking())
            run_.memory.check_guards(run_.print, run_.streams);
    }

    /// Takes note of the tasks of a host step that have ended, in chunk order.
    bool collect(int step) {
        bool moved = false;
        for (; order_[step].finished != order_[step].started; moved = true) {
            const host_steps::task& task = host_.task_of(step, order_[step].finished);
            if (!task.is_done()) break;
            at(step, task.what.pass);
            complete(task.what, task.chunk, task.result());
        }
        return moved;
    }

    void complete(const step_instance& what, const extent& chunk, const host_interval& when) {
        if (what.step == run_.routed->read_step && !chunks_.has_ended())
            chunks_.add_from_sources(chunk);
        monitor_.host_step_done(what, when);
        ++order_[what.step].finished;
    }

    /// Looks whether the oldest unfinished chunk of a device step has ended.
    bool observe(int step) {
        sequencer::cursor& cursor = order_[step];
        if (run_.routed->graph.nodes[step].on_host || cursor.finished == cursor.started)
            return false;
        at(step, cursor.finished);
        const bool ended = device_.has_finished(step, cursor.finished);
        if (ended)
            ++cursor.finished;
        else
            awaits_device_ = true;
        return ended;
    }

    void await_tasks(int step) noexcept {
        for (std::size_t chunk = order_[step].finished; chunk < order_[step].started;) {
            const std::uint32_t seen = pool().finished().rings();
            if (host_.task_of(step, chunk).is_done())
                ++chunk;
            else if (!pool().help())
                pool().finished().sleep(seen);
        }
    }

    run_state& run_;
    stage_caller stages_;
    chunk_list chunks_;
    sequencer order_;
    monitor monitor_;
    device_steps device_;
    host_steps host_;
    failure failure_;
    std::size_t window_ = 1;
    std::size_t whole_chunks_ = 0;
    std::size_t chunk_ = 0;
    int step_ = none;
    bool paced_ = false;
    bool awaits_device_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
