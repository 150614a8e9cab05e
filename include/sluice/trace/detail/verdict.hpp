#pragma once

#include <sluice/trace/detail/activity_style.hpp>
#include <sluice/trace/detail/usage.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

/// About what the calls for one chunk cost.
inline constexpr double issue_cost = 20e-6;

/// The time that the busiest resource has for each chunk, or that a graph's tasks take on average.
inline double granularity_of(const timeline& run, const usage& found, const resource_use& busiest) {
    if (run.names.schedule.repeats) return ratio(busiest.needed, static_cast<double>(found.chunks));
    return ratio(busiest.busy, static_cast<double>(busiest.records.size()));
}

/// What limits the run, and the resource at fault or else the busiest, which is one of `found`'s.
inline std::pair<bottleneck, const resource_use*> diagnose(const timeline& run,
                                                           const usage& found) {
    const auto bound_by = [](const resource_use& use) {
        return std::pair(style_of(use.kind).limit, &use);
    };
    constexpr double saturated = 0.8; // Of the run: more overlap could gain a fifth at most.
    if (found.resources.empty() || found.seconds <= 0) return {bottleneck::idle, nullptr};
    const resource_use& busiest =
        *std::ranges::max_element(found.resources, {}, &resource_use::needed);
    const auto passes = static_cast<double>(std::max<std::size_t>(1, found.chunks));
    const bool is_saturated = busiest.needed >= saturated * found.seconds;
    const bool is_fine_grained = granularity_of(run, found, busiest) < issue_cost;

    // While a body blocks, its stream looks busy with a kernel; any other resource really is busy.
    if (is_saturated && !is_fine_grained && busiest.kind != activity::kernel)
        return bound_by(busiest);
    if (found.blocked >= 0.3 * found.seconds) return {bottleneck::blocking_body, &busiest};
    if (found.idle >= 0.5 * found.seconds && found.idle / passes >= 10 * issue_cost &&
        run.names.schedule.repeats)
        return {bottleneck::idle, &busiest};
    if (is_fine_grained) return {bottleneck::small_chunks, &busiest};
    if (is_saturated) return bound_by(busiest);
    if (found.issuing >= 0.4 * found.seconds) return {bottleneck::small_chunks, &busiest};

    // The busiest resource has nothing to do while the first chunk arrives and the last leaves.
    const double filling = (found.work_seconds - busiest.needed) / passes;
    if (run.names.schedule.repeats && filling >= 0.45 * (found.seconds - busiest.needed))
        return {bottleneck::few_chunks, &busiest};

    // Threads that are never all at work can still be what every chunk waits for.
    const resource_use& steadiest =
        *std::ranges::max_element(found.resources, {}, &resource_use::covered);
    if (steadiest.covered >= saturated * found.seconds) return bound_by(steadiest);
    return {bottleneck::waits, &busiest};
}

} // namespace SLUICE_NAMESPACE::detail::traces
