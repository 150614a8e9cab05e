#pragma once

#include <sluice/dag/options.hpp>

#include <cmath>

namespace SLUICE_NAMESPACE::detail {

/// Plans are compared at a nominal cost, so that noise in the measured one changes no plan.
inline double planned_barrier_seconds(const task_options& options) {
    return options.barrier_seconds > 0 ? options.barrier_seconds : 5e-6;
}

/// False for a NaN too.
inline bool is_amount(double value) { return value >= 0 && value < HUGE_VAL; }

/// `options`, checked, with what can be chosen without a GPU filled in.
inline task_options completed(task_options options) {
    if (options.streams < 0 || options.sms < 0)
        refuse("task_options", "streams is %d and sms is %d; give a positive count, or 0 to choose",
               options.streams, options.sms);
    if (!is_amount(options.margin) || !is_amount(options.barrier_seconds))
        refuse("task_options",
               "margin is %g and barrier_seconds is %g; both must be finite and not negative",
               options.margin, options.barrier_seconds);
    if (options.partition != nullptr && options.sms > options.partition->sms())
        refuse("task_options", "sms is %d, but the partition has %d; leave it 0", options.sms,
               options.partition->sms());
    if (options.partition != nullptr && options.sms == 0) options.sms = options.partition->sms();
    if (options.streams == 0) options.streams = 128; // The kernels that a GPU runs at once.
    return options;
}

} // namespace SLUICE_NAMESPACE::detail
