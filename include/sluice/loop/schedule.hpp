#pragma once

// The plan of one pass through a loop.

#include <sluice/plan/infer.hpp>
#include <sluice/plan/named_plan.hpp>

namespace sluice::detail {

namespace loop_lane {
enum : int { upload, compute, download, host };
} // namespace loop_lane

namespace loop_buffer {
enum : int {
    pinned_input,
    pinned_mask,
    pinned_output,
    input,
    mask,
    output,
    feedback,  ///< Stands for all that one step leaves on the device for the next.
    committed, ///< Stands for all that the host learns from commits.
};
inline constexpr int per_slot_count = feedback;
} // namespace loop_buffer

enum class loop_action { prepare, upload, compute, mask, upload_mask, sample, download, commit };

/// Its first step is `prepare` and its last `commit`.
struct loop_schedule {
    plan steps{};
    list<loop_action> actions{}; ///< What each step does.
};

constexpr loop_schedule make_loop_schedule(bool uploads, bool split) {
    loop_schedule made;
    for (int i = 0; i < loop_buffer::per_slot_count; ++i) made.steps.add_buffer(sharing::per_slot);
    made.steps.add_buffer(sharing::state);
    made.steps.add_buffer(sharing::state);

    const auto add = [&made](loop_action action, int lane) {
        made.actions.push_back(action);
        made.steps.add_step(lane, lane == loop_lane::host);
    };
    const auto touch = [&made](access_mode mode, int buffer) {
        made.steps.steps.back().accesses.push_back({buffer, mode});
    };
    const auto add_copy = [&](loop_action action, int lane, int source, int target) {
        add(action, lane);
        touch(access_mode::read, source);
        touch(access_mode::write, target);
    };

    add(loop_action::prepare, loop_lane::host);
    if (uploads) {
        touch(access_mode::write, loop_buffer::pinned_input);
        add_copy(loop_action::upload, loop_lane::upload, loop_buffer::pinned_input,
                 loop_buffer::input);
    }

    add(loop_action::compute, loop_lane::compute);
    if (uploads) touch(access_mode::read, loop_buffer::input);
    touch(access_mode::update, loop_buffer::feedback);
    touch(access_mode::write, loop_buffer::output);

    if (split) {
        add_copy(loop_action::mask, loop_lane::host, loop_buffer::committed,
                 loop_buffer::pinned_mask);
        add_copy(loop_action::upload_mask, loop_lane::upload, loop_buffer::pinned_mask,
                 loop_buffer::mask);
        add(loop_action::sample, loop_lane::compute);
        if (uploads) touch(access_mode::read, loop_buffer::input);
        touch(access_mode::read, loop_buffer::mask);
        touch(access_mode::update, loop_buffer::feedback);
        touch(access_mode::update, loop_buffer::output);
    }

    add_copy(loop_action::download, loop_lane::download, loop_buffer::output,
             loop_buffer::pinned_output);
    add(loop_action::commit, loop_lane::host);
    touch(access_mode::read, loop_buffer::pinned_output);
    touch(access_mode::update, loop_buffer::committed);

    infer_waits(made.steps);
    return made;
}

template <bool Uploads, bool Split>
loop_schedule proved_loop_schedule() {
    static_assert(check_plan(make_loop_schedule(Uploads, Split).steps).accepted(),
                  "sluice: the loop's schedule has a race");
    return make_loop_schedule(Uploads, Split);
}

/// A template, so that a file with no loop in it does not pay for the proofs.
template <class Front>
loop_schedule loop_schedule_for(bool uploads, bool split) {
    constexpr bool yes = sizeof(Front*) != 0;
    if (split)
        return uploads ? proved_loop_schedule<yes, yes>() : proved_loop_schedule<!yes, yes>();
    return uploads ? proved_loop_schedule<yes, !yes>() : proved_loop_schedule<!yes, !yes>();
}

inline named_plan name_loop_schedule(const loop_schedule& schedule) {
    const step_label labels[] = {
        {"prepare", activity::host_stage},  {"upload", activity::copy_in},
        {"compute", activity::kernel},      {"mask", activity::host_stage},
        {"upload mask", activity::copy_in}, {"sample", activity::kernel},
        {"download", activity::copy_out},   {"commit", activity::host_stage}};
    const char* const lanes[] = {"upload", "compute", "download", "host"};
    const char* const buffers[] = {"pinned input", "pinned mask", "pinned output", "input",
                                   "mask",         "output",      "feedback",      "committed"};
    named_plan names{.schedule = schedule.steps, .pass = "step"};
    for (const char* lane : lanes) names.lanes.push_back(lane);
    for (const char* buffer : buffers) names.buffers.push_back(buffer);
    for (const loop_action action : schedule.actions)
        names.steps.push_back(labels[static_cast<int>(action)]);
    return names;
}

} // namespace sluice::detail
