#pragma once

#include <sluice/detail/plan/check.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Adds the waits that `schedule` lacks, each for the latest step in conflict.
///
/// None of them is redundant, but they need not be the fewest: a smaller set can be safe and yet
/// hold a lane back for longer.
constexpr void infer_waits(plan& schedule) {
    const access_history history(schedule);
    order known(schedule);
    for (const reach of : every_reach) {
        if (of != reach::same_chunk && !schedule.repeats) break;
        known.begin(of);
        for (int i = 0; i < schedule.steps.size(); ++i) {
            known.visit(i);
            for (;;) {
                const conflict found = history.latest_unordered(i, of, known);
                if (found.earlier == none) break;
                known.add(i, schedule.steps[i].waits.push_back({found.earlier, of, found.buffer}));
            }
        }
    }
}

} // namespace SLUICE_NAMESPACE::detail
