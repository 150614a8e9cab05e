#pragma once

// What a bound is made of, measured. Every run here is of the whole graph, so that each task
// finds its inputs.

#include <sluice/dag/bound.hpp>
#include <sluice/dag/stopwatch.hpp>

namespace sluice::detail::inline SLUICE_ABI {

inline task_options for_timing_pieces(task_options options) {
    options.replay = false;
    options.debug.shake_seed = 0;
    return options;
}

/// Runs the tasks one at a time. A scalable task's least time is that at its widest; its share is
/// then halved until it is clearly slower, and that time by that share is its load.
inline list<task_cost> measure_costs(const task_layouts& layouts, list<task_cost> costs,
                                     const list<task_work>& work, task_options options) {
    constexpr double clearly_slower = 1.5;
    options.policy = task_policy::one_stream;
    for (task_cost& cost : costs) cost.load = 0;
    task_layout layout = layouts.make(costs, options);
    task_driver driver(layout, work, for_timing_pieces(options));
    piece_stopwatch stopwatch(layout);
    driver.run(); // It loads the kernels.

    for (bool unsettled = true; unsettled;) {
        unsettled = false;
        const list<double> once = stopwatch.time(driver);
        const list<double> again = stopwatch.time(driver);
        for (int i = 0; i < layout.pieces.size(); ++i) {
            task_piece& piece = layout.pieces[i];
            task_cost& cost = costs[piece.task];
            if (cost.load != 0) continue;
            const double seconds = lesser(once[i], again[i]);
            const int widest = cost.widest(options.sms);
            if (!cost.scalable) {
                cost.load = seconds;
                cost.least = lesser(cost.least, seconds);
                continue;
            }
            cost.least = piece.sms == widest ? seconds : lesser(cost.least, seconds);
            if (piece.sms == 1 || seconds > clearly_slower * cost.least) {
                cost.load = seconds * piece.sms;
                piece.sms = widest;
            } else {
                piece.sms /= 2;
                unsettled = true;
            }
        }
    }
    return costs;
}

/// Gives each piece the longest time that it takes in its place in the schedule, and the margin.
/// So the bound relies on no model of how kernels scale, or of how they slow each other.
inline void measure_pieces(task_layout& layout, const list<task_work>& work,
                           const task_options& options) {
    task_driver driver(layout, work, for_timing_pieces(options));
    piece_stopwatch stopwatch(layout);
    driver.run();
    for (task_piece& piece : layout.pieces) piece.seconds = 0;
    for (int run = 0; run < profiled_runs; ++run) {
        const list<double> seconds = stopwatch.time(driver);
        for (int i = 0; i < seconds.size(); ++i)
            layout.pieces[i].seconds =
                greater(layout.pieces[i].seconds, seconds[i] * (1 + options.margin));
    }
}

/// What the schedule takes for each group when its tasks do next to nothing, and the margin.
inline double measure_barrier(const task_graph_spec& spec, const task_layout& layout,
                              task_options options) {
    constexpr int runs = 9;
    constexpr std::size_t word = sizeof(int);
    const device_block words(word * static_cast<std::size_t>(spec.tasks.size()));
    list<task_work> stand_ins;
    for (const task_spec& task : spec.tasks) {
        char* const own = words.data() + word * static_cast<std::size_t>(stand_ins.size());
        const bool on_host = task.cost.engine == task_engine::host;
        stand_ins.push_back({task_body(task_body::function([=](const task_launch& launch) {
            if (!on_host) set_bytes(launch.stream, own, 0, word);
        }))});
    }

    options.debug = {.serial = false, .shake_seed = 0};
    task_driver driver(layout, stand_ins, options);
    list<double> seconds(runs);
    for (double& each : seconds) each = driver.run().device_seconds;
    merge_sort(seconds, [](double a, double b) { return a < b; });
    return seconds[runs / 2] * (1 + options.margin) / group_count(layout.pieces);
}

} // namespace sluice::detail::inline SLUICE_ABI
