#pragma once

#include <sluice/engine/step_issuer.hpp>
#include <sluice/schedule/detail/bound_memory.hpp>
#include <sluice/schedule/detail/schedule_plan.hpp>

#include <memory>
#include <optional>

namespace SLUICE_NAMESPACE::detail {

/// Issues the turns of a schedule. The turns from a first `issue` to `finish` are one run, as are
/// those of one `run` or `enqueue`. Each run starts behind the one before.
class schedule_core final : public schedule_handle {
public:
    /// Has a step's work done on a stream, for which its last argument is to be called.
    using body_caller = callback_ref<void(const step_instance&, stream_ref, callback_ref<void()>)>;

    const pipeline_spec spec;
    const schedule_plan steps{spec};
    const bound_memory memory;

    /// With the device current.
    SLUICE_DETAIL_COLD schedule_core(pipeline_spec&& declared, int depth,
                                     const debug_options& debug)
        : spec(std::move(declared)), memory(spec, depth), debug_(debug) {
        if (steps.most_lag >= memory.depth)
            refuse("build",
                   "a step lags by %d, so the depth must be at least %d, and it is %d; "
                   "add buffers, or lag less",
                   steps.most_lag, steps.most_lag + 1, memory.depth);
        assign_streams();
        kept_.events.provide(graph_, ring(), spec.devices, true);
        for (const int declared_step : steps.lagged.written)
            for (int slot = 0; slot < memory.depth; ++slot)
                arguments_.push_back(arguments_of(declared_step, slot));
    }

    // Steps that lag would else be dropped in silence.
    ~schedule_core() override {
        const context_scope scope(kept_.streams.context());
        if (scope.is_gone()) return;
        try {
            if (issuer_ && !unwinding_.has_begun()) finish(default_stream::legacy);
        } catch (const std::exception&) {
            report_uncollected(std::current_exception());
        }
        const api::cleanup_scope cleanup;
        if (issuer_) issuer_->drain();
        if (is_pending_) api::sync_event(end_.get());
    }

    run_report run(std::size_t turns, const run_arguments& given) override {
        return run(turns, given, debug_, nullptr);
    }

    /// `caller` may be null.
    run_report run(std::size_t turns, const run_arguments& given, const debug_options& debug,
                   const body_caller* caller) {
        const call entered(*this, "run");
        refuse_unfinished("run");
        refuse_capture("run");
        list<observer*> observers = given.settings.observers;
        for (const std::shared_ptr<run_observer>& each : given.observers)
            observers.push_back(each.get());
        const double start = now();
        run_report report;
        begin(turns, debug, std::move(observers), !given.observers.empty(), caller);
        or_end_the_run(std::nullopt, true, [&] {
            start_behind(given.settings);
            std::size_t told = 0;
            const auto tell = [&](bool is_last) {
                const progress state{told, turns, now() - start, is_last};
                issuer_->at(none);
                for (const std::shared_ptr<run_observer>& each : given.observers)
                    if (each->on_progress(state) == flow::stop) turns_ = std::min(turns_, ticks_);
            };
            // A listener keeps the host within `depth` turns of those that are complete.
            const auto tell_until = [&](std::size_t count) {
                while (!given.observers.empty() && told < std::min(count, turns_)) {
                    await_turn(told++);
                    if (told != turns_) tell(false);
                }
            };
            while (ticks_ < turns_) {
                tick();
                tell_until(ticks_ + 1 - std::min<std::size_t>(ticks_ + 1, memory.depth));
            }
            issue_the_rest();
            tell_until(turns_);
            join(kept_.streams[0]);
            event_ref(end_.get()).sync();
            is_pending_ = false;
            issuer_->end_run();
            report = {turns_, turns_, 0, 0, now() - start, turns_ != turns};
            told = turns_;
            tell(true);
        });
        issuer_.reset();
        return report;
    }

    void enqueue(stream_ref on, std::size_t turns) override {
        const call entered(*this, "enqueue");
        refuse_unfinished("enqueue");
        if (on.device() != spec.devices[0])
            refuse("enqueue", "the stream is of device %d, and the schedule of device %d",
                   on.device(), spec.devices[0]);
        bool is_captured = false;
        require(api::is_capturing(on, is_captured), "enqueue");
        // A graph cannot wait for work outside it, and the debug modes block.
        if (is_pending_ && !is_captured) on.wait(event_ref(end_.get()));
        require(api::record_event(start_.get(), on), "recording an event");
        begin(turns, is_captured ? debug_options{false, {}} : debug_, {}, false, nullptr);
        is_captured_ = is_captured;
        or_end_the_run(on, false, [&] {
            for (const int index : used_streams_)
                if (native_stream{kept_.streams[index]} != native_stream{on})
                    kept_.streams[index].wait(event_ref(start_.get()));
            issuer_->begin_run(1);
            issue_the_rest();
            join(on);
        });
        issuer_.reset();
    }

    void issue(default_stream zero) override {
        const call entered(*this, "issue");
        const stream_handover::access access = handover_->acquire();
        if (!issuer_) begin_open_run("issue", zero);
        or_end_the_run(std::nullopt, false, [&] { tick(); });
    }

    event finish(default_stream zero) override {
        const call entered(*this, "finish");
        const stream_handover::access access = handover_->acquire();
        if (!issuer_) begin_open_run("finish", zero);
        std::optional<event> done;
        or_end_the_run(std::nullopt, false, [&] {
            turns_ = ticks_;
            issue_the_rest();
            wait_for_lanes(kept_.streams[0]);
            // Before the end is marked, so that it is ready once a later run has begun.
            done = kept_.streams[0].record();
            mark_end(kept_.streams[0]);
        });
        issuer_.reset();
        return std::move(done).value();
    }

    plan_description describe() const override { return {steps.names}; }

    const context_mark& context() const noexcept { return kept_.streams.context(); }

private:
    /// Admits one call at a time, in the schedule's context.
    struct call {
        run_gate::pass held;
        context_scope scope;

        call(schedule_core& of, const char* operation)
            : held(of.kept_.gate.enter(operation, "schedule")), scope(of.context(), operation) {}
    };

    /// The latest wait for a turn's event is issued `depth` turns and a lag after that turn.
    int ring() const noexcept { return 2 * memory.depth; }

    SLUICE_DETAIL_COLD void assign_streams() {
        list<lane_request> requests(spec.tags.size());
        stream_list fixed;
        for (const tag_spec& tag : spec.tags) fixed.push_back(tag.stream);
        const plan& declared = spec.steps.schedule;
        for (int i = 0; i < declared.steps.size(); ++i) {
            const int lane = declared.steps[i].lane;
            requests[lane] = {!fixed[lane],
                              requests[lane].computes || schedule_plan::has_body(spec, i),
                              spec.tags[lane].priority};
        }
        // Stream 0 is always sluice's own, so joining there holds up no stream of the user's.
        kept_.streams.assign(stream_assignment(requests, 0, memory.depth), spec.devices, {}, fixed);
        for (const step& each : declared.steps)
            for (int slot = 0; slot < memory.depth; ++slot)
                if (const int index = kept_.streams.index_of(each.lane, slot);
                    std::find(used_streams_.begin(), used_streams_.end(), index) ==
                    used_streams_.end())
                    used_streams_.push_back(index);
        handover_.emplace(kept_.streams);
    }

    list<raw_span> arguments_of(int declared, int slot) const {
        list<raw_span> spans;
        if (memory.places.empty()) return spans;
        for (const buffer_access& access : spec.accesses_of(declared)) {
            const address_range range = memory.at(access.buffer, slot);
            spans.push_back({range.data(), range.bytes() / spec.tags[access.buffer].element_bytes});
        }
        return spans;
    }

    void refuse_unfinished(const char* operation) const {
        if (issuer_)
            refuse_as(error_kind::busy, operation, "turns have been issued; call finish first");
    }

    void refuse_capture(const char* operation) const {
        for (const std::optional<stream_ref>& each : lent_streams_)
            if (bool is_captured = false; api::is_capturing(*each, is_captured) == 0 && is_captured)
                refuse(operation, "a lane's stream is being captured; capture enqueue instead");
    }

    void begin(std::size_t turns, const debug_options& debug, list<observer*> observers,
               bool is_followed, const body_caller* caller) {
        issuer_ = std::make_unique<step_issuer>(
            kept_, steps.names, graph_,
            issue_options{memory.depth, ring(), debug, std::move(observers), nullptr, is_followed});
        turns_ = turns;
        ticks_ = 0;
        caller_ = caller;
        is_captured_ = false;
    }

    /// For as many turns as are issued before `finish`.
    void begin_open_run(const char* operation, default_stream zero) {
        refuse_capture(operation);
        begin(SIZE_MAX, debug_, {}, false, nullptr);
        unwinding_ = {};
        or_end_the_run(std::nullopt, false, [&] { start_behind({zero}); });
    }

    void start_behind(const run_settings& settings) {
        list<native_event> events = kept_.earlier.find(settings, spec.devices, lent_streams_);
        if (is_pending_) events.push_back(end_.get());
        for (const native_event each : events)
            for (int i = 0; i < kept_.streams.size(); ++i) kept_.streams[i].wait(event_ref(each));
        issuer_->begin_run(1);
    }

    /// Issues the next turn's steps, each for the turn that its lag says.
    void tick() {
        for (const int step : steps.lagged.issue_order)
            if (const auto lag = static_cast<std::size_t>(steps.lagged.lags[step]);
                ticks_ >= lag && ticks_ - lag < turns_)
                issue_step({step, ticks_ - lag});
        ++ticks_;
    }

    void issue_the_rest() {
        while (ticks_ < turns_ + static_cast<std::size_t>(steps.most_lag)) tick();
        issuer_->at(none);
    }

    void issue_step(const step_instance& what) {
        const int declared = steps.lagged.written[what.step];
        const int slot = issuer_->slot_of(what.pass);
        issuer_->issue({what, turns_}, [&](stream_ref on) {
            if (!schedule_plan::has_body(spec, declared)) return;
            const auto body = [&] {
                spec.stage_at(declared).body({on, what.pass, what.pass, 1, 1, slot, on.device()},
                                             arguments_[what.step * memory.depth + slot].begin());
            };
            caller_ == nullptr ? body() : (*caller_)(what, on, body);
        });
    }

    void await_turn(std::size_t turn) {
        for (int step = 0; step < graph_.nodes.size(); ++step) {
            issuer_->at(step, turn);
            if (graph_.nodes[step].is_last) event_ref(issuer_->event_of(step, turn)).sync();
        }
    }

    /// Puts `last` behind all that has been issued, and the next run behind `last`.
    void join(stream_ref last) {
        wait_for_lanes(last);
        mark_end(last);
    }

    void wait_for_lanes(stream_ref last) {
        for (const int index : used_streams_)
            if (native_stream{kept_.streams[index]} != native_stream{last})
                last.wait(kept_.streams.mark(index));
    }

    void mark_end(stream_ref last) {
        if (is_captured_) return;
        require(api::record_event(end_.get(), last), "recording an event");
        is_pending_ = true;
    }

    /// If `work` throws, the run ends with what has been issued, and an `error` is thrown. Unless
    /// the call `blocks`, that work is only joined, in `last` if there is one.
    void or_end_the_run(const std::optional<stream_ref>& last, bool blocks,
                        callback_ref<void()> work) {
        try {
            work();
        } catch (...) {
            const std::unique_ptr<step_issuer> failed = std::move(issuer_);
            failed->note_failure();
            const std::size_t issued =
                std::min(turns_, ticks_ - std::min<std::size_t>(ticks_, steps.most_lag));
            const bool is_complete = (blocks || !try_join(last.value_or(kept_.streams[0]))) &&
                                     failed->drain() == status_code::success;
            if (thread_is_exiting()) throw;
            failed->raise(is_complete ? issued : 0);
        }
    }

    bool try_join(stream_ref last) {
        try {
            join(last);
            return true;
        } catch (const error&) {
            return false;
        }
    }

    const step_graph graph_{steps.names.schedule};
    const stream_list lent_streams_ = spec.lent_streams();
    debug_options debug_;
    step_resources kept_;
    list<int> used_streams_;
    std::optional<stream_handover> handover_;
    list<list<raw_span>> arguments_; ///< By step, then slot.
    owned_event start_ = make_event(spec.devices[0]);
    owned_event end_ = make_event(spec.devices[0]);
    bool is_pending_ = false; ///< `end_` stands behind a run that the host has not waited for.

    // The run that is under way.
    std::unique_ptr<step_issuer> issuer_; ///< Null between runs.
    std::size_t turns_ = 0;
    std::size_t ticks_ = 0; ///< The calls of `tick`.
    const body_caller* caller_ = nullptr;
    bool is_captured_ = false;
    unwinding_watch unwinding_;
};

} // namespace SLUICE_NAMESPACE::detail
