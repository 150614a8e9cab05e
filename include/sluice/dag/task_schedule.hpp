#pragma once

#include <sluice/dag/detail/dot.hpp>
#include <sluice/dag/detail/profile.hpp>

namespace SLUICE_NAMESPACE::detail {

/// `options`, complete for the current device.
inline task_options fitted_to_device(task_options options) {
    int all = 0;
    require(api::multiprocessors(current_device(), all), "counting SMs");
    if (options.sms > all)
        refuse("task_options", "sms is %d, but the device has %d; leave it 0", options.sms, all);
    if (options.sms == 0) options.sms = all;
    return options;
}

// CUDA may read pageable memory when the copy is enqueued, before the task that writes it ran.
inline void refuse_pageable_copies(const task_graph_spec& spec) {
    for (const task_spec& task : spec.tasks) {
        for (int side = 0; side < 2 && task.cost.engine == task_engine::copier; ++side) {
            const address_range memory = task.accesses[side].memory;
            if (memory.bytes() == 0) continue;
            location found;
            require(api::locate(memory.data(), memory.bytes(), found), "locating memory");
            if (found.kind == memory_kind::pageable)
                refuse("task_graph::build",
                       "the %s of '%s' is pageable memory; use a pinned_buffer, or pin it with a "
                       "host_registration",
                       side == 0 ? "source" : "destination", task.label.name.c_str());
        }
    }
}

/// All that a `task_schedule` owns. It never moves, as its driver refers to the rest.
struct built_task_graph {
    task_options options;
    list<task_work> work;
    task_layout layout;
    task_bound bound;
    std::unique_ptr<task_driver> driver;

    built_task_graph(const task_graph_spec& spec, list<task_work> bodies, const task_options& asked)
        : options(completed(asked)), work(std::move(bodies)) {
        const task_layouts layouts(spec);
        const device_guard guard(options.partition != nullptr ? options.partition->device()
                                                              : current_device());
        options = fitted_to_device(options);
        refuse_pageable_copies(spec);

        layout = layouts.make(options.profile ? measure_costs(layouts, spec.costs(), work, options)
                                              : spec.costs(),
                              options);
        if (options.profile) measure_pieces(spec, layout, work, options);
        bound_sources sources{.loads_measured = options.profile};
        if (options.barrier_seconds == 0 && layout.without_load == none && !layout.pieces.empty())
            sources.measured_barrier_seconds = measure_barrier(spec, layout, options);
        bound = make_task_bound(spec, layout, options, sources);

        options.streams = layout.names.lanes.size();
        driver = std::make_unique<task_driver>(layout, work, options);
    }
};

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// A task graph, ready to run. It owns its streams and events, and shares the graph's bodies; the
/// memory that the tasks use is yours to keep alive. Once moved from, its functions throw `error`.
class task_schedule {
public:
    /// Runs every task once. Inputs are ready when it is called, and nothing runs once it has
    /// returned or thrown. It may be given `sluice::traced(trace)`.
    /// @throws error for the first failure, naming the task; a body's exception is nested in it.
    /// Unless that is fatal, the schedule can run again.
    task_report run(detail::tracing trace = {}) { return built().driver->run(trace.into); }

    const task_bound& bound() const { return built().bound; }

    /// With the streams and SMs that were chosen.
    const task_options& options() const { return built().options; }

    plan_description describe() const { return {built().layout.names}; }

    /// The graph for Graphviz, with each task's stream, share and group.
    std::string to_dot() const { return detail::task_layout_to_dot(built().layout, options()); }

private:
    friend class task_graph;

    explicit task_schedule(detail::built_task_graph* built) noexcept : built_(built) {}

    const detail::built_task_graph& built() const {
        return *detail::unless_moved(built_, "task_schedule");
    }

    std::unique_ptr<detail::built_task_graph> built_;
};

} // namespace SLUICE_NAMESPACE
