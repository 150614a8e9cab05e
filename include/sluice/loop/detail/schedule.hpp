#pragma once

// The plan of one pass through a loop.

#include <sluice/detail/plan/infer.hpp>
#include <sluice/detail/plan/named_plan.hpp>

namespace SLUICE_NAMESPACE::detail {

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

} // namespace loop_buffer

inline constexpr std::pair<int, const char*> loop_lanes[] = {{loop_lane::upload, "upload"},
                                                             {loop_lane::compute, "compute"},
                                                             {loop_lane::download, "download"},
                                                             {loop_lane::host, "host"}};

inline constexpr std::pair<int, const char*> loop_buffers[] = {
    {loop_buffer::pinned_input, "pinned input"},
    {loop_buffer::pinned_mask, "pinned mask"},
    {loop_buffer::pinned_output, "pinned output"},
    {loop_buffer::input, "input"},
    {loop_buffer::mask, "mask"},
    {loop_buffer::output, "output"},
    {loop_buffer::feedback, "feedback"},
    {loop_buffer::committed, "committed"}};

enum class loop_action { prepare, upload, compute, mask, upload_mask, sample, download, commit };

/// Its first step is `prepare` and its last `commit`.
struct loop_schedule {
    plan steps{};
    list<loop_action> actions{}; ///< What each step does.
};

constexpr loop_schedule make_loop_schedule(bool uploads, bool split) {
    loop_schedule made;
    made.steps.buffers = list<sharing>(std::size(loop_buffers), sharing::per_slot);
    made.steps.buffers[loop_buffer::feedback] = sharing::state;
    made.steps.buffers[loop_buffer::committed] = sharing::state;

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

inline step_label label_of(loop_action action) {
    switch (action) {
    case loop_action::prepare: return {"prepare", activity::host_stage};
    case loop_action::upload: return {"upload", activity::copy_in};
    case loop_action::compute: return {"compute", activity::kernel};
    case loop_action::mask: return {"mask", activity::host_stage};
    case loop_action::upload_mask: return {"upload mask", activity::copy_in};
    case loop_action::sample: return {"sample", activity::kernel};
    case loop_action::download: return {"download", activity::copy_out};
    case loop_action::commit: break;
    }
    return {"commit", activity::host_stage};
}

inline named_plan name_loop_schedule(const loop_schedule& schedule) {
    named_plan names{schedule.steps,
                     list<std::string>(std::size(loop_lanes)),
                     list<std::string>(std::size(loop_buffers)),
                     {},
                     "step"};
    for (const auto& [lane, name] : loop_lanes) names.lanes[lane] = name;
    for (const auto& [buffer, name] : loop_buffers) names.buffers[buffer] = name;
    for (const loop_action action : schedule.actions) names.steps.push_back(label_of(action));
    return names;
}

} // namespace SLUICE_NAMESPACE::detail
