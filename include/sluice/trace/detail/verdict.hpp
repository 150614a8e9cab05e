#pragma once

#include <sluice/trace/detail/usage.hpp>

namespace SLUICE_NAMESPACE {

/// What limits a run. Values are only ever appended.
enum class bottleneck {
    idle,          ///< Mostly nothing ran: work arrived more slowly than it was done.
    link,          ///< Copies between host and device.
    kernel,        ///< Device stages.
    staging,       ///< Copies between pageable memory, or a file, and pinned slots.
    host_stage,    ///< Also a loop's callbacks and a graph's host tasks.
    source,        ///< A source, or a feed's producer.
    sink,          ///< A sink, or a feed's consumer.
    small_chunks,  ///< Issuing a chunk costs as much as its work.
    few_chunks,    ///< The run is mostly filling and draining.
    blocking_body, ///< A body holds up the thread that issues all steps.
    waits,         ///< Steps take turns that could overlap.
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail::traces {

/// About what the calls for one chunk cost.
inline constexpr double least_grain = 20e-6;

struct judgement {
    bottleneck cause = bottleneck::idle;
    const resource_use* resource = nullptr; ///< The busiest, or the one at fault.
};

inline judgement bound_by(const resource_use& use) noexcept {
    switch (use.kind) {
    case activity::copy_in:
    case activity::copy_out: return {bottleneck::link, &use};
    case activity::staging: return {bottleneck::staging, &use};
    case activity::host_stage: return {bottleneck::host_stage, &use};
    case activity::source: return {bottleneck::source, &use};
    case activity::sink: return {bottleneck::sink, &use};
    default: return {bottleneck::kernel, &use};
    }
}

inline const resource_use& leader_in(const usage& found, double resource_use::* measure) {
    const resource_use* leader = found.resources.data();
    for (const resource_use& use : found.resources)
        if (use.*measure > leader->*measure) leader = &use;
    return *leader;
}

/// The time that the busiest resource has for each chunk, or that a graph's tasks take on average.
inline double grain_of(const timeline& run, const usage& found, const resource_use& busiest) {
    if (run.names.schedule.repeats) return ratio(busiest.needed, static_cast<double>(found.passes));
    return ratio(busiest.busy, static_cast<double>(busiest.records.size()));
}

/// The result points into `found`.
inline judgement judge(const timeline& run, const usage& found) {
    constexpr double saturated = 0.8; // Of the run: more overlap could gain a fifth at most.
    if (found.resources.empty() || found.seconds <= 0) return {};
    const resource_use& busiest = leader_in(found, &resource_use::needed);
    const auto passes = static_cast<double>(std::max<std::size_t>(1, found.passes));
    const bool is_saturated = busiest.needed >= saturated * found.seconds;
    const bool is_fine_grained = grain_of(run, found, busiest) < least_grain;

    // While a body blocks, its stream looks busy with a kernel; any other resource really is busy.
    if (is_saturated && !is_fine_grained && busiest.kind != activity::kernel)
        return bound_by(busiest);
    if (found.blocked >= 0.3 * found.seconds) return {bottleneck::blocking_body, &busiest};
    if (found.idle >= 0.5 * found.seconds && found.idle / passes >= 10 * least_grain &&
        run.names.schedule.repeats)
        return {bottleneck::idle, &busiest};
    if (is_fine_grained) return {bottleneck::small_chunks, &busiest};
    if (is_saturated) return bound_by(busiest);
    if (found.issuing >= 0.4 * found.seconds) return {bottleneck::small_chunks, &busiest};

    // The busiest resource has nothing to do while the first chunk arrives and the last leaves.
    const double filling = (found.work - busiest.needed) / passes;
    if (run.names.schedule.repeats && filling >= 0.45 * (found.seconds - busiest.needed))
        return {bottleneck::few_chunks, &busiest};

    // Threads that are never all at work can still be what every chunk waits for.
    const resource_use& steadiest = leader_in(found, &resource_use::covered);
    if (steadiest.covered >= saturated * found.seconds) return bound_by(steadiest);
    return {bottleneck::waits, &busiest};
}

} // namespace SLUICE_NAMESPACE::detail::traces
