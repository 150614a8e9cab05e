#pragma once

#include <sluice/exec/failure.hpp>
#include <sluice/exec/monitor.hpp>
#include <sluice/loop/client.hpp>

#include <cstddef>
#include <cstring>

namespace sluice::detail::inline SLUICE_ABI {

/// Issues a plan's steps and waits, pass after pass, all on the calling thread.
///
/// It launches whatever the plan lets it, and commits the oldest pass only when nothing is left
/// to launch. So every pass in flight but the newest lacks only its commit.
class loop_run {
public:
    loop_run(const loop_schedule& schedule, const loop_options& chosen, loop_ring& ring,
             loop_client& client, const monitor& watch, loop_report& report)
        : schedule_(schedule), ring_(ring), client_(client), monitor_(watch), report_(report),
          replay_(chosen.replay), passes_(chosen.depth),
          commit_step_(schedule.steps.steps.size() - 1), next_step_(commit_step_) {}

    /// On a failure it notes the cause and the place in `failed`. It leaves the streams running.
    void drive(failure& failed) noexcept {
        try {
            while (launch_next() || commit_oldest()) {
            }
            report_.zombies += begun_ - report_.steps;
        } catch (...) {
            failed.note(std::current_exception(), current_.step, current_.pass);
        }
    }

private:
    bool launch_next() {
        if (next_step_ != commit_step_) {
            if (awaits_a_commit(next_step_, begun_ - 1)) return false;
            return issue(next_step_++, begun_ - 1);
        }
        // A slot is free only when its last holder is committed: the host lane's order.
        if (begun_ - report_.steps == depth() || awaits_a_commit(0, begun_)) return false;
        passes_[slot_of(begun_)] = {begun_, slot_of(begun_)};
        if (!issue(0, begun_)) return false;
        ++begun_;
        next_step_ = 1;
        return true;
    }

    bool commit_oldest() { return report_.steps != begun_ && issue(commit_step_, report_.steps); }

    bool awaits_a_commit(int index, std::size_t pass) const {
        for (const step_wait& wait : step_at(index).waits)
            if (wait.step == commit_step_ && pass >= report_.steps + distance(wait)) return true;
        return false;
    }

    bool issue(int index, std::size_t pass) {
        current_ = {index, pass};
        loop_pass& work = passes_[slot_of(pass)];
        issue_waits();
        if (step_at(index).on_host) return run_on_host(work);
        enqueue_on_device(work);
        return true;
    }

    void issue_waits() {
        const step& waiter = step_at(current_.step);
        for (const step_wait& wait : waiter.waits) {
            const step& awaited = step_at(wait.step);
            // A host step is over once it is issued, and here a lane is a single stream.
            if (current_.pass < distance(wait) || awaited.on_host || awaited.lane == waiter.lane)
                continue;
            const event_ref done(
                ring_.event_of(slot_of(current_.pass - distance(wait)), wait.step));
            if (waiter.on_host) {
                const double start = now();
                done.sync();
                report_.waited_seconds += now() - start;
            } else {
                ring_.lane(waiter.lane).wait(done);
            }
        }
    }

    bool run_on_host(loop_pass& pass) {
        monitor_.delay_host_step(current_);
        if (monitor_.shaking()) poison_targets(pass);
        const double start = monitor_.tracing() ? now() : 0;
        bool goes_on = true;
        if (action() == loop_action::prepare) {
            if (!client_.prepare(ring_, pass)) return false;
        } else if (action() == loop_action::mask) {
            client_.mask(ring_, pass);
        } else {
            goes_on = client_.commit(ring_, pass, report_);
            ++report_.steps;
        }
        if (monitor_.tracing()) {
            const double end = now();
            monitor_.host_step_done(current_, {start, end, end - start});
        }
        return goes_on;
    }

    void enqueue_on_device(const loop_pass& pass) {
        const step& work = step_at(current_.step);
        const stream_ref on = ring_.lane(work.lane);
        const bool is_copy = work.lane != loop_lane::compute;
        const graph* const captured = is_copy ? nullptr : graph_for(pass);
        if (is_copy)
            current_.bytes = action() == loop_action::upload        ? pass.used.input
                             : action() == loop_action::upload_mask ? pass.used.mask
                                                                    : pass.used.output;

        if (monitor_.shaking()) poison_targets(pass);
        monitor_.begin_device_step(current_, on);
        if (is_copy)
            copy_bytes(on, ring_.at(pass.slot, work.accesses[1].buffer),
                       ring_.at(pass.slot, work.accesses[0].buffer), current_.bytes);
        else if (captured != nullptr)
            require(api::launch_graph(captured->get(), on), "launching a graph");
        else
            call_body(pass);
        monitor_.end_device_step(current_, on);
        if (another_lane_awaits(current_.step))
            require(api::record_event(ring_.event_of(pass.slot, current_.step), on),
                    "recording an event");
    }

    bool another_lane_awaits(int index) const noexcept {
        for (const step& waiter : schedule_.steps.steps)
            for (const step_wait& wait : waiter.waits)
                if (wait.step == index && waiter.lane != step_at(index).lane) return true;
        return false;
    }

    const graph* graph_for(const loop_pass& pass) {
        if (!replay_ || pass.variant == none) return nullptr;
        box<graph>& cached = ring_.graph_of(pass.slot, current_.step, pass.variant);
        if (!cached) {
            graph captured = graph::capture(ring_.compute(), [&] { call_body(pass); });
            cached = box<graph>(new graph(std::move(captured)));
        }
        return cached.get();
    }

    void call_body(const loop_pass& pass) {
        api::take_last_error(); // One that a host callback left is not the body's.
        client_.enqueue(ring_, pass, action());
        monitor::require_launches();
    }

    // What a step declares that it overwrites must not be relied on, so it is spoiled first.
    void poison_targets(const loop_pass& pass) const {
        const step& work = step_at(current_.step);
        for (const buffer_access& access : work.accesses) {
            if (access.mode != access_mode::write) continue;
            char* const target = ring_.at(pass.slot, access.buffer);
            if (work.on_host)
                std::memset(target, poison_byte, ring_.size_of(access.buffer));
            else
                set_bytes(ring_.lane(work.lane), target, poison_byte, ring_.size_of(access.buffer));
        }
        if (action() == loop_action::compute) ring_.poison_feedback_of(pass.index);
    }

    std::size_t distance(const step_wait& wait) const noexcept {
        return chunks_back(wait.of, depth());
    }

    std::size_t depth() const noexcept { return static_cast<std::size_t>(passes_.size()); }
    int slot_of(std::size_t pass) const noexcept { return static_cast<int>(pass % depth()); }
    const step& step_at(int index) const noexcept { return schedule_.steps.steps[index]; }
    loop_action action() const noexcept { return schedule_.actions[current_.step]; }

    const loop_schedule& schedule_;
    loop_ring& ring_;
    loop_client& client_;
    const monitor& monitor_;
    loop_report& report_; ///< Its `steps` is also the oldest pass in flight.
    bool replay_;
    list<loop_pass> passes_; ///< By slot.
    int commit_step_;
    int next_step_; ///< Of the newest pass.
    std::size_t begun_ = 0;
    step_instance current_;
};

} // namespace sluice::detail::inline SLUICE_ABI
