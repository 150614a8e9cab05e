#pragma once

#include <sluice/detail/plan/conflicts.hpp>

namespace SLUICE_NAMESPACE::detail {

enum class flaw { absent, race, unwritten_read, constant_written, wait_before_record };

/// What the checker found. For a flaw that is no race, `where.later` is the step at fault.
struct verdict {
    flaw kind = flaw::absent;
    conflict where{};

    constexpr bool accepted() const { return kind == flaw::absent; }
};

/// Inference adds waits in this order, and the checker reports races in it.
inline constexpr reach every_reach[] = {reach::same_chunk, reach::previous_chunk,
                                        reach::last_holder};

constexpr verdict find_misuse(const plan& schedule, const access_history& history) {
    for (int i = 0; i < schedule.steps.size(); ++i) {
        for (const step_wait& wait : schedule.steps[i].waits)
            if (wait.of == reach::same_chunk && wait.step >= i)
                return {flaw::wait_before_record, {none, wait.step, i}};
        for (const buffer_access& access : schedule.steps[i].accesses) {
            const sharing kind = schedule.buffers[access.buffer];
            if (kind == sharing::constant && access.mode != access_mode::read)
                return {flaw::constant_written, {access.buffer, none, i}};
            if (kind == sharing::per_slot && access.mode != access_mode::write &&
                !history.written_before(access.buffer, i))
                return {flaw::unwritten_read, {access.buffer, none, i}};
        }
    }
    return {};
}

/// Proves that conflicting accesses are ordered for every stream count, depth and chunk count,
/// or returns the first flaw.
constexpr verdict check_plan(const plan& schedule) {
    const access_history history(schedule);
    if (const verdict misuse = find_misuse(schedule, history); !misuse.accepted()) return misuse;

    order known(schedule);
    for (const reach of : every_reach) {
        if (of != reach::same_chunk && !schedule.repeats) break;
        known.begin(of);
        for (int i = 0; i < schedule.steps.size(); ++i) {
            known.visit(i);
            const conflict found = history.latest_unordered(i, of, known);
            if (found.earlier != none) return {flaw::race, found};
        }
    }
    return {};
}

} // namespace SLUICE_NAMESPACE::detail
