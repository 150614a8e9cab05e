#pragma once

#include <sluice/exec/run_gate.hpp>
#include <sluice/loop/run.hpp>

#include <utility>

namespace sluice::detail::inline SLUICE_ABI {

inline loop_options choose_loop_options(loop_options given, const char* what) {
    constexpr int deepest = 64;
    if (given.depth < 0 || given.depth > deepest)
        refuse(what, "depth is %d; give 1 to block, 2 to %d to run ahead, or 0 to choose",
               given.depth, deepest);
    if (given.depth == 0) given.depth = 2;
    return given;
}

/// Refuses callbacks that are missing, or that disagree with the sizes.
template <class Sizes, class Callbacks>
void require_loop_callbacks(const Sizes& sizes, const Callbacks& calls, const char* what) {
    if (!calls.compute) refuse(what, "there is no compute callback; give one");
    if (!calls.commit) refuse(what, "there is no commit callback; give one");
    if ((sizes.input != 0) != static_cast<bool>(calls.prepare))
        refuse(what, "an input size and a prepare callback go together; give both or neither");
    const bool split = sizes.mask != 0;
    if (split != static_cast<bool>(calls.mask) || split != static_cast<bool>(calls.sample))
        refuse(what, "a mask size, a mask callback and a sample callback go together; give all "
                     "three or none");
}

template <class Core>
Core& loop_core_of(const box<Core>& core, const char* what) {
    if (!core) refuse(what, "this object was moved from; assign to it before you use it");
    return *core;
}

/// What lasts from run to run, and all that surrounds one. It needs no GPU before the first.
class loop_driver {
public:
    loop_driver(loop_schedule schedule, const loop_layout& layout, const loop_options& chosen)
        : schedule_(std::move(schedule)), names_(name_loop_schedule(schedule_)), layout_(layout),
          options_(chosen) {}

    const loop_options& chosen() const noexcept { return options_; }
    plan_description describe() const { return {names_}; }

    [[nodiscard]] run_gate::pass enter(const char* operation) {
        return gate_.enter(operation, "loop");
    }

    /// Call it with the gate held. It drains before it returns or throws.
    loop_report run(loop_client& client, tracing trace) {
        const double start = now();
        const device_guard guard(ring_ ? ring_->device() : current_device());
        if (!ring_)
            ring_ = box<loop_ring>(new loop_ring(schedule_.steps, layout_, options_.depth,
                                                 options_.debug.shake_seed != 0));

        loop_report report;
        monitor watch(names_, options_.debug, trace.into);
        failure failed;
        failed.set_exact(watch.serial());
        attempt(failed, [&] {
            ring_->arm_guards();
            watch.begin_run(ring_->streams(), 1);
            client.begin_run(*ring_);
            loop_run(schedule_, options_, *ring_, client, watch, report).drive(failed);
        });
        watch.end_run();
        if (!failed) {
            attempt(failed, [&] {
                require_intact_guards();
                client.end_run(*ring_, report);
            });
        }
        if (failed) {
            client.abandon_run();
            failed.raise(names_, report.steps);
        }
        report.seconds = now() - start;
        return report;
    }

private:
    template <class Work>
    void attempt(failure& failed, Work work) noexcept {
        const auto guarded = [&failed](auto action) {
            try {
                action();
            } catch (...) {
                failed.note(std::current_exception());
            }
        };
        guarded(work);
        const status drained = ring_->drain_all();
        gate_.note_result(drained);
        guarded([drained] { require(drained, "waiting for the loop's streams"); });
    }

    void require_intact_guards() const {
        const int buffer = ring_->overrun_buffer();
        if (buffer == none) return;
        refuse("shaking a loop", "a step wrote outside the %s buffer; stay within its span",
               names_.buffers[buffer].c_str());
    }

    loop_schedule schedule_;
    named_plan names_;
    loop_layout layout_;
    loop_options options_;
    run_gate gate_;
    box<loop_ring> ring_;
};

} // namespace sluice::detail::inline SLUICE_ABI
