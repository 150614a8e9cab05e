#pragma once

#include <sluice/detail/plan/named_plan.hpp>
#include <sluice/detail/support/arithmetic.hpp>

#include <algorithm>
#include <vector>

namespace SLUICE_NAMESPACE::detail::traces {

/// One step of one pass, in seconds on the host's clock.
struct record {
    int step = 0;
    int device = none; ///< `none` for a step that a host thread ran.
    std::size_t pass = 0;
    std::size_t bytes = 0;
    double start = 0;
    double end = 0;
    double busy = 0; ///< Summed over the threads that shared it.
    /// When the host began to enqueue a device step, and when it had done so.
    double issue_start = 0;
    double issue_end = 0;
};

/// A run as plain data: all that reports and pictures are made from.
struct timeline {
    std::string title{};
    named_plan names{};
    int host_threads = 1;
    std::vector<record> records{}; ///< By start. The first starts at 0.
    std::size_t dropped = 0;
    double clock_error = 0; ///< The most by which device and host times are out of step.

    const step_label& label_of(const record& each) const { return names.steps[each.step]; }
    int lane_of(const record& each) const { return names.schedule.steps[each.step].lane; }

    double seconds() const noexcept {
        double end = 0;
        for (const record& each : records) end = std::max(end, each.end);
        return end;
    }
};

/// Some of a timeline's records, by start.
using selection = std::vector<const record*>;

struct lane_records {
    int lane = 0;
    selection records{};
};

/// The lanes that ran something, in the order of their first steps in the plan.
inline std::vector<lane_records> by_lane(const timeline& run) {
    std::vector<selection> all(static_cast<std::size_t>(run.names.lanes.size()));
    for (const record& each : run.records) all[run.lane_of(each)].push_back(&each);
    std::vector<lane_records> used;
    for (const step& each : run.names.schedule.steps)
        if (!all[each.lane].empty()) used.push_back({each.lane, std::exchange(all[each.lane], {})});
    return used;
}

/// Calls `visit(start, end)` for each stretch in which at least one of `records` runs.
template <class Visit>
void for_each_stretch(const selection& records, Visit visit) {
    for (std::size_t i = 0; i < records.size();) {
        const double start = records[i]->start;
        double end = records[i]->end;
        for (++i; i < records.size() && records[i]->start <= end; ++i)
            end = std::max(end, records[i]->end);
        visit(start, end);
    }
}

inline double covered_seconds(const selection& records) {
    double seconds = 0;
    for_each_stretch(records, [&](double start, double end) { seconds += end - start; });
    return seconds;
}

/// Cuts the time up to `seconds` into `columns`, and gives the share of each that is covered.
inline std::vector<double> covered_shares(const selection& records, double seconds, int columns) {
    std::vector<double> shares(static_cast<std::size_t>(columns));
    const double scale = seconds > 0 ? columns / seconds : 0;
    for_each_stretch(records, [&](double start, double end) {
        for (int i = static_cast<int>(start * scale); i < columns && i < end * scale; ++i)
            shares[i] += std::min(end * scale, i + 1.0) - std::max<double>(start * scale, i);
    });
    return shares;
}

/// Records dealt to the fewest tracks on which none overlap.
struct tracks {
    std::vector<int> of{}; ///< As the selection is indexed.
    int count = 0;

    explicit tracks(const selection& records) {
        std::vector<double> ends;
        for (const record* each : records) {
            int track = 0;
            while (track < count && ends[track] > each->start) ++track;
            if (track == count) ends.resize(static_cast<std::size_t>(++count));
            ends[track] = each->end;
            of.push_back(track);
        }
    }
};

} // namespace SLUICE_NAMESPACE::detail::traces
