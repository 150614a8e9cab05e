#pragma once

#include <sluice/dag/body.hpp>
#include <sluice/dag/layout.hpp>
#include <sluice/exec/arena.hpp>
#include <sluice/exec/failure.hpp>
#include <sluice/exec/monitor.hpp>
#include <sluice/exec/run_gate.hpp>
#include <sluice/resource/graph.hpp>
#include <sluice/support/box.hpp>

namespace sluice {

struct task_report {
    double seconds = 0;        ///< From the call to its return.
    double device_seconds = 0; ///< From the first launch to the last task's end: what is bounded.
};

} // namespace sluice

namespace sluice::detail::inline SLUICE_ABI {

/// What a task does when its turn comes.
struct task_work {
    task_body body{};
    std::size_t copied_bytes = 0;
};

/// Issues a layout's plan, a stream to each lane. The other lanes fork from the first and rejoin
/// it.
class task_driver {
public:
    /// On the current device. `layout` and `work` must outlive it.
    task_driver(const task_layout& layout, const list<task_work>& work, const task_options& options)
        : layout_(layout), work_(work), debug_(options.debug), device_(current_device()),
          started_(make_event(device_, true)), ended_(make_event(device_, true)),
          forked_(make_event(device_)), lanes_(layout.names.lanes.size()), steps_(steps().size()) {
        for (lane_state& lane : lanes_) {
            lane.own = box<stream>(new stream(
                options.partition != nullptr ? options.partition->make_stream() : stream()));
            lane.ended = make_event(device_);
            streams_.push_back(lane.own.get());
        }
        for (int i = steps().size(); i-- > 0;) {
            steps_[i].driver = this;
            lanes_[steps()[i].lane].waits_first = !steps()[i].waits.empty();
            for (const step_wait& wait : steps()[i].waits)
                if (steps_[wait.step].done.get() == nullptr)
                    steps_[wait.step].done = make_event(device_);
        }
        if (options.replay && !debug_.serial && debug_.shake_seed == 0) capture();
    }
    task_driver(const task_driver&) = delete;
    task_driver& operator=(const task_driver&) = delete;
    ~task_driver() = default;

    /// A traced run is issued step by step, also where there is a graph to replay.
    task_report run(recorder* trace = nullptr) {
        const run_gate::pass pass = gate_.enter("task_schedule::run", "task schedule");
        const double start = now();
        const device_guard guard(device_);
        monitor watch(layout_.names, debug_, trace);
        failure_ = {};
        failure_.set_exact(debug_.serial);
        failed_.store(false, std::memory_order_relaxed);

        float device_ms = 0;
        try {
            watch.begin_run(streams_, 1);
            if (watch.shaking()) poison_scratch();
            record(started_, origin());
            if (captured_ && trace == nullptr)
                require(api::launch_graph(captured_->get(), origin()), "launching a graph");
            else
                issue_all(watch);
            record(ended_, origin());
            origin().sync();
            require(api::elapsed_ms(device_ms, started_.get(), ended_.get()), "timing a run");
        } catch (...) {
            fail(none);
        }
        if (failed_.load(std::memory_order_relaxed))
            for (const stream_ref* each : streams_) gate_.note_result(drain(*each));
        watch.end_run();
        ++runs_;
        if (failure_) failure_.raise(layout_.names, 0);
        return {now() - start, 1e-3 * static_cast<double>(device_ms)};
    }

private:
    // A capture turns an empty barrier step into an edge for each pair of tasks across it. So a
    // barrier with this many waits writes a word, which makes it a node.
    static constexpr int wide_barrier = 15;

    struct lane_state {
        box<stream> own;
        owned_event ended;
        bool waits_first = false;
    };

    struct step_state {
        task_driver* driver = nullptr; ///< A host function gets the state as its one argument.
        owned_event done;              ///< Only where a step waits for it.
    };

    const list<step>& steps() const { return layout_.names.schedule.steps; }
    stream_ref origin() const { return *streams_[0]; }
    stream_ref stream_of(int index) const { return *streams_[steps()[index].lane]; }

    static void record(const owned_event& point, stream_ref on) {
        require(api::record_event(point.get(), on), "recording an event");
    }

    /// Called in a handler, by the issuing thread or a host function.
    void fail(int index) noexcept {
        if (!failed_.exchange(true, std::memory_order_relaxed))
            failure_.note(std::current_exception(), index, runs_);
    }

    void capture() {
        try {
            if (lanes_.size() > wide_barrier) junction_ = device_block(sizeof(int));
            api::take_last_error();
            const monitor unwatched(layout_.names, debug_, nullptr);
            captured_ =
                box<graph>(new graph(graph::capture(origin(), [&] { issue_all(unwatched); })));
        } catch (...) {
            fail(none);
        }
        if (failure_) failure_.raise(layout_.names, 0);
    }

    void issue_all(const monitor& watch) {
        if (lanes_.size() > 1) record(forked_, origin());
        for (int lane = 1; lane < lanes_.size(); ++lane)
            if (!lanes_[lane].waits_first) streams_[lane]->wait(event_ref(forked_.get()));

        for (int i = 0; i < steps().size() && !failed_.load(std::memory_order_relaxed); ++i) {
            try {
                issue(i, watch);
            } catch (...) {
                fail(i);
                throw;
            }
        }

        for (int lane = 1; lane < lanes_.size(); ++lane) {
            record(lanes_[lane].ended, *streams_[lane]);
            origin().wait(event_ref(lanes_[lane].ended.get()));
        }
    }

    void issue(int index, const monitor& watch) {
        const stream_ref on = stream_of(index);
        for (const step_wait& wait : steps()[index].waits)
            on.wait(event_ref(steps_[wait.step].done.get()));

        if (const int piece = layout_.piece_of[index]; piece != none) {
            const step_instance what{index, runs_, work_[layout_.pieces[piece].task].copied_bytes};
            watch.begin_device_step(what, on);
            if (layout_.names.steps[index].kind == activity::host_stage) {
                require(api::launch_host(on, &run_host_task, &steps_[index]), "a host task");
            } else {
                call_body(index);
                monitor::require_launches();
            }
            watch.end_device_step(what, on);
        } else if (junction_.size() != 0 && steps()[index].waits.size() >= wide_barrier) {
            set_bytes(on, junction_.data(), 0, junction_.size());
        }
        if (steps_[index].done.get() != nullptr) record(steps_[index].done, on);
    }

    void call_body(int index) const {
        const task_piece& piece = layout_.pieces[layout_.piece_of[index]];
        work_[piece.task].body({stream_of(index), piece.sms, piece.offset, piece.items});
    }

    static void run_host_task(void* argument) noexcept {
        const auto* const state = static_cast<const step_state*>(argument);
        task_driver& self = *state->driver;
        const int index = static_cast<int>(state - self.steps_.begin());
        if (self.failed_.load(std::memory_order_relaxed)) return;
        try {
            self.call_body(index);
        } catch (...) {
            self.fail(index);
        }
    }

    // An undeclared read then finds poison, and not the right values of the run before.
    void poison_scratch() const {
        for (const address_range memory : layout_.scratch) {
            location found;
            require(api::locate(memory.data(), memory.bytes(), found), "locating memory");
            if (found.kind == memory_kind::pageable)
                std::memset(memory.data(), poison_byte, memory.bytes());
            else
                set_bytes(origin(), memory.data(), poison_byte, memory.bytes());
        }
    }

    const task_layout& layout_;
    const list<task_work>& work_;
    debug_options debug_;
    int device_;
    owned_event started_;
    owned_event ended_;
    owned_event forked_;
    list<lane_state> lanes_;
    list<stream_ref*> streams_;
    list<step_state> steps_;
    device_block junction_;
    box<graph> captured_;
    run_gate gate_;
    std::size_t runs_ = 0;
    std::atomic<bool> failed_{false};
    failure failure_; ///< Written by whoever sets `failed_`, and read once the streams are idle.
};

} // namespace sluice::detail::inline SLUICE_ABI
