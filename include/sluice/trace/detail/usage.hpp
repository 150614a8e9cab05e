#pragma once

// What a timeline asked of each part of the machine.

#include <sluice/trace/detail/timeline.hpp>
#include <sluice/trace/detail/wording.hpp>
#include <sluice/trace/report.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

/// Something that steps queue for: a device's SMs or one direction of its link, the staging
/// threads, or a host lane.
struct resource_use {
    activity kind = activity::bookkeeping;
    int owner = none; ///< The device, or the host lane.
    selection records{};
    double needed = 0;  ///< How long the run would take if nothing else took any time.
    double covered = 0; ///< How long at least one of its steps ran.
    double busy = 0;    ///< Its steps' times, summed.
};

/// A report's figures, and those that only its verdict needs.
struct usage : trace_report {
    std::vector<resource_use> resources{};
    double idle = 0;    ///< When no step ran.
    double issuing = 0; ///< Spent by the host in calls that a stream was waiting for.
    double blocked = 0; ///< Of that, in bodies that took far longer than a launch does.
    int blocking_step = 0;
};

inline std::vector<double> zero_for_each_step(const timeline& run) {
    return std::vector<double>(static_cast<std::size_t>(run.names.steps.size()));
}

/// The step that has most of the time of `records`.
inline int heaviest_step(const timeline& run, const selection& records) {
    std::vector<double> by_step = zero_for_each_step(run);
    for (const record* each : records) by_step[each->step] += each->busy;
    return static_cast<int>(std::ranges::max_element(by_step) - by_step.begin());
}

inline void measure_resource(const timeline& run, resource_use& use) {
    for (const record* each : use.records) use.busy += each->busy;
    use.covered = covered_seconds(use.records);
    // A device step's time includes its wait for the engine, so only their union is work.
    if (use.records[0]->device != none)
        use.needed = use.covered;
    else if (use.kind == activity::staging)
        use.needed = std::min(use.covered, use.busy / run.host_threads);
    else
        use.needed = use.busy / (std::ranges::max(assign_tracks(use.records)) + 1);
}

inline std::vector<resource_use> resources_of(const timeline& run) {
    std::vector<resource_use> uses;
    for (const record& each : run.records) {
        const activity kind = run.label_of(each).kind;
        if (kind == activity::bookkeeping) continue;
        const bool by_device = each.device != none || kind == activity::staging;
        const int owner = by_device ? each.device : run.lane_of(each);
        auto use = std::ranges::find(uses, std::pair(kind, owner), [](const resource_use& known) {
            return std::pair(known.kind, known.owner);
        });
        if (use == uses.end()) use = uses.insert(use, {kind, owner});
        use->records.push_back(&each);
    }
    for (resource_use& use : uses) measure_resource(run, use);
    return uses;
}

inline double rate_of(const timeline& run, activity kind) {
    selection copies;
    double bytes = 0;
    for (const record& each : run.records) {
        if (run.label_of(each).kind != kind) continue;
        copies.push_back(&each);
        bytes += static_cast<double>(each.bytes);
    }
    return ratio(bytes, covered_seconds(copies));
}

/// For a plan that runs once: its longest chain of steps that use each other's memory.
inline double longest_chain(const timeline& run) {
    std::vector<double> seconds = zero_for_each_step(run);
    for (const record& each : run.records) seconds[each.step] += each.busy;
    const plan& schedule = run.names.schedule;
    std::vector<double> written(static_cast<std::size_t>(schedule.buffers.size()));
    std::vector<double> used = written;
    double longest = 0;
    for (int i = 0; i < schedule.steps.size(); ++i) {
        double end = seconds[i];
        for (const buffer_access& access : schedule.steps[i].accesses) {
            const std::vector<double>& ready = access.mode == access_mode::read ? written : used;
            end = std::max(end, ready[access.buffer] + seconds[i]);
        }
        for (const buffer_access& access : schedule.steps[i].accesses) {
            used[access.buffer] = std::max(used[access.buffer], end);
            if (access.mode != access_mode::read) written[access.buffer] = end;
        }
        longest = std::max(longest, end);
    }
    return longest;
}

inline void measure_issuing(const timeline& run, usage& found) {
    constexpr double longest_launch = 50e-6;
    std::vector<double> blocked = zero_for_each_step(run);
    for (const record& each : run.records) {
        // A call also blocks when the driver's queue is full, but then its step starts much later.
        if (each.device == none || each.start > each.issue_end + run.clock_error + 20e-6) continue;
        const double seconds = each.issue_end - each.issue_start;
        found.issuing += seconds;
        const bool loads_module = each.pass == 0 && found.chunks > 1;
        if (run.label_of(each).kind != activity::kernel || seconds < longest_launch || loads_module)
            continue;
        blocked[each.step] += seconds;
        found.blocked += seconds;
    }
    found.blocking_step = static_cast<int>(std::ranges::max_element(blocked) - blocked.begin());
}

/// The result points into `run`.
inline usage measure_usage(const timeline& run) {
    usage found{{.dropped_steps = run.dropped,
                 .seconds = run.seconds(),
                 .clock_error_seconds = run.clock_error},
                resources_of(run)};
    selection all;
    std::vector<double> counts = zero_for_each_step(run);
    for (const record& each : run.records) {
        all.push_back(&each);
        if (run.label_of(each).kind == activity::copy_in) found.upload_bytes += each.bytes;
        if (run.label_of(each).kind == activity::copy_out) found.download_bytes += each.bytes;
        // A source is called once more than there are chunks, to find its end.
        if (run.label_of(each).kind != activity::source || each.bytes != 0) ++counts[each.step];
    }
    if (!counts.empty()) found.chunks = static_cast<std::size_t>(std::ranges::max(counts));
    found.idle = found.seconds - covered_seconds(all);

    // A pipeline's kernels share the SMs. A task graph's are meant to run side by side.
    const bool repeats = run.names.schedule.repeats;
    if (!repeats) found.best_seconds = std::min(longest_chain(run), found.seconds);
    for (const resource_use& use : found.resources) {
        const bool side_by_side = !repeats && use.kind == activity::kernel;
        found.work_seconds += side_by_side ? use.busy : use.needed;
        if (!side_by_side) found.best_seconds = std::max(found.best_seconds, use.needed);
    }
    found.upload_bytes_per_second = rate_of(run, activity::copy_in);
    found.download_bytes_per_second = rate_of(run, activity::copy_out);
    measure_issuing(run, found);
    for (const lane_records& lane : by_lane(run))
        found.lanes.push_back({run.names.lanes[lane.lane], covered_seconds(lane.records)});
    return found;
}

} // namespace SLUICE_NAMESPACE::detail::traces
