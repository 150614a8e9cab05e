#pragma once

#include <sluice/exec/run_gate.hpp>
#include <sluice/pipeline/driver.hpp>
#include <sluice/pipeline/planner.hpp>

#include <atomic>

namespace sluice::detail::inline SLUICE_ABI {

/// How another thread steers a run.
class run_control {
public:
    std::atomic<bool> cancelled{false};
    std::atomic<bool> hurried{false}; ///< Someone waits for everything to be issued.

    /// Called once the streams alone can finish the run.
    virtual void all_issued(const lane_streams& streams) = 0;

protected:
    ~run_control() = default;
};

/// A built pipeline, with the types gone. Its parts do the work; it takes a run through them.
class core {
public:
    core(blueprint print, const options& wanted) : as_built(wanted) {
        state.print = std::move(print);
        choices.configure(wanted);
    }

    /// The caller holds the gate.
    run_report run(const run_arguments& given, run_control* control = nullptr) {
        prepare(given);
        try {
            steps.begin(given, control != nullptr || given.on_progress != nullptr);
            drive(given, control);
            const bool streams_suffice =
                !has_last_values(state) && state.chosen.debug.shake_seed == 0;
            if (control != nullptr && streams_suffice) control->all_issued(state.streams);
            const run_report report = finish();
            if (control != nullptr && !streams_suffice) control->all_issued(state.streams);
            if (given.on_progress != nullptr)
                (*given.on_progress)({report.items, total_items(report), report.seconds, true});
            return report;
        } catch (...) {
            fail();
        }
    }

    /// If it throws, nothing has run.
    void prepare(const run_arguments& given) {
        started_ = now();
        cancelled_ = false;
        choices.prepare(given);
    }

    run_report finish() {
        steps.finish();
        const std::size_t chunks = steps.chunks().total();
        run_report report{steps.chunks().items_before(chunks), chunks};
        report.cancelled = cancelled_ && report.items != state.shape.items;
        for (int tag = 0; tag < state.print.tags.size(); ++tag) account(tag, report);
        report.seconds = now() - started_;
        return report;
    }

    /// Call it while handling an exception: it ends the run, and throws that as an `error`.
    [[noreturn]] void fail() {
        steps.note_failure();
        gate.note_result(steps.abandon());
        steps.raise();
    }

    const options as_built;
    run_gate gate;
    run_state state;
    planner choices{state};
    driver steps{state};
    std::atomic<int> owners{1};

private:
    std::size_t total_items(const run_report& report) const noexcept {
        if (state.shape.items != unknown_length) return state.shape.items;
        return report.cancelled ? 0 : report.items;
    }

    void drive(const run_arguments& given, run_control* control) {
        patience idle;
        std::size_t reported = 0;
        for (;;) {
            const std::uint32_t seen = steps.pool().finished().rings();
            if (control != nullptr) obey(*control, given);
            const bool moved = steps.advance();
            if (given.on_progress != nullptr) tell_progress(given, reported);
            const bool all_told =
                given.on_progress == nullptr || reported == steps.chunks().total();
            if (steps.all_issued() && all_told) return;
            if (moved || steps.pool().help())
                idle.reset();
            else
                idle.wait(steps.pool().finished(), seen, steps.awaits_device());
        }
    }

    void obey(const run_control& control, const run_arguments& given) {
        if (control.hurried.load() && given.on_progress == nullptr) steps.stop_pacing();
        if (!control.cancelled.load() || steps.chunks().has_ended()) return;
        cancelled_ = true;
        steps.stop_admitting();
    }

    void tell_progress(const run_arguments& given, std::size_t& reported) {
        if (steps.complete_chunks() == reported) return;
        reported = steps.complete_chunks();
        if (reported == steps.chunks().total()) return; // The last call comes when all is done.
        steps.leave_step();
        (*given.on_progress)({steps.chunks().items_before(reported),
                              state.shape.items == unknown_length ? 0 : state.shape.items,
                              now() - started_, false});
    }

    void account(int tag, run_report& report) const {
        const tag_spec& spec = state.print.tags[tag];
        const tag_binding& bound = state.shape.tags[tag];
        std::size_t bytes = bound.fixed_bytes;
        if (spec.appended)
            bytes = bound.appended_bytes;
        else if (spec.is_chunked())
            bytes = report.items * spec.item_bytes() - (report.cancelled ? 0 : bound.missing_bytes);
        if (spec.copied_in) report.bytes_in += bytes;
        if (spec.copied_out) report.bytes_out += bytes;
        if (bound.out.written != nullptr) *bound.out.written = bytes / spec.element_bytes;
        if (bound.in.source != nullptr && bound.in.has_length()) bound.in.source->skip(bytes);
    }

    double started_ = 0;
    bool cancelled_ = false;
};

/// Shares a core between a pipeline and the runs and feeds that it has started.
class core_ptr {
public:
    core_ptr() = default;
    explicit core_ptr(core* adopted) noexcept : core_(adopted) {}
    core_ptr(const core_ptr& other) noexcept : core_(other.core_) {
        if (core_ != nullptr) core_->owners.fetch_add(1);
    }
    core_ptr(core_ptr&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
    core_ptr& operator=(core_ptr other) noexcept {
        std::swap(core_, other.core_);
        return *this;
    }
    ~core_ptr() {
        // A forked child has none of the threads that the core would join.
        if (core_ != nullptr && core_->owners.fetch_sub(1) == 1 && !core_->gate.forked())
            delete core_;
    }

    /// @throws error if it has been moved from.
    core& operator*() const {
        if (core_ == nullptr) refuse("pipeline", "this object has been moved from");
        return *core_;
    }
    core* operator->() const { return &**this; }

private:
    core* core_ = nullptr;
};

} // namespace sluice::detail::inline SLUICE_ABI
