#pragma once

#include <sluice/detail/config.hpp>

#include <cmath>
#include <string>

namespace SLUICE_NAMESPACE {

/// How long a run of a task graph took.
struct task_report {
    double seconds = 0;        ///< From the call to its return.
    double device_seconds = 0; ///< From the first launch to the last task's end: what is bounded.
};

/// How long a run of a task graph can take on the device.
struct task_bound {
    double seconds = 0;             ///< Infinite if a task has no load.
    double lower_bound_seconds = 0; ///< With these loads and SMs, no schedule is shorter.
    double barrier_seconds = 0;     ///< Counted once for each group.
    int groups = 0;                 ///< The sets of tasks that are counted as running at once.
    std::string conditions{};       ///< Under which `seconds` holds, in words, one a line.

    /// Whether there is a bound, and it is no later than the deadline.
    bool meets(double deadline_seconds) const noexcept {
        return seconds < HUGE_VAL && seconds <= deadline_seconds;
    }
};

} // namespace SLUICE_NAMESPACE
