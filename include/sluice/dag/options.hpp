#pragma once

#include <sluice/resource/sm_partition.hpp>
#include <sluice/trace/debug_options.hpp>

namespace SLUICE_NAMESPACE {

enum class task_policy {
    greedy,     ///< Each task as soon as it is ready, at its cap, with the fewest waits.
    balanced,   ///< Groups that share out the SMs: a tight bound, from every task's load.
    one_stream, ///< One task after another.
};

/// Fields are only ever appended.
struct task_options {
    task_policy policy = task_policy::greedy;
    int streams = 0; ///< The most to use; 0 is 128, the kernels that a GPU runs at once.
    int sms = 0;     ///< The SMs to share out; 0 is all of the partition's, or of the device's.
    /// Confines the kernels. It must outlive the schedule.
    const sm_partition* partition = nullptr;
    /// `build` calls the kernels' bodies once, to capture a CUDA graph that each run replays.
    bool replay = false;
    /// `build` runs the graph up to about 25 times, and measures loads in place of those given.
    bool profile = false;
    double margin = 0.03;       ///< The share that the bound adds to whatever was measured.
    double barrier_seconds = 0; ///< What the bound adds for each group; 0 measures it.
    debug_options debug{};
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail {

inline constexpr int default_task_streams = 128;

/// Plans are compared at this cost, so that noise in the measured one changes no plan.
inline constexpr double nominal_barrier_seconds = 5e-6;

inline double planned_barrier_seconds(const task_options& options) {
    return options.barrier_seconds > 0 ? options.barrier_seconds : nominal_barrier_seconds;
}

/// False for a NaN too.
inline bool is_amount(double value) { return value >= 0 && value < __builtin_inf(); }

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
    if (options.streams == 0) options.streams = default_task_streams;
    return options;
}

} // namespace SLUICE_NAMESPACE::detail
