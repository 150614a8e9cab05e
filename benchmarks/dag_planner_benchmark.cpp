// The planner alone: how tight its bounds are, and what large graphs cost. It needs no GPU.

#include <dag/shapes.hpp>
#include <harness/harness.hpp>

#include <sluice/dag.hpp>

#include <algorithm>

#include <sys/resource.h>

namespace {

using sluice::detail::finish_bound;
using sluice::detail::group_segmenting;
using sluice::detail::group_selection;

constexpr std::size_t items_per_unit = 1024;

/// Graham's bound L + (W - L) / M, with each node split into jobs of the least time.
double graham_para(const shapes::edges& graph, const std::vector<int>& loads, int sms) {
    std::vector<int> depths(graph.size(), 1);
    double work = 0;
    for (std::size_t node = 0; node < graph.size(); ++node) {
        for (const int parent : graph[node])
            depths[node] = std::max(depths[node], depths[parent] + 1);
        work += loads[node];
    }
    const double longest = *std::max_element(depths.begin(), depths.end());
    return longest + (work - longest) / sms;
}

/// The mean cut against Graham-para, in percent. `reference` is the best of three plans in a
/// prototype, on 500 graphs.
void bound_table(benchmark::State& state, int sms, int mean_load, double reference) {
    constexpr int graphs = 5000;
    double six_steps = 0, best = 0, over_lower_bound = 0;
    while (state.KeepRunning()) {
        for (int seed = 0; seed < graphs; ++seed) {
            shapes::dice random(seed);
            const shapes::edges graph = shapes::layered(random.between(5, 8), 8, random);
            const std::vector<int> loads = shapes::loads(graph, mean_load, random);

            sluice::detail::task_edges edges;
            sluice::detail::list<sluice::detail::task_cost> costs;
            for (std::size_t node = 0; node < graph.size(); ++node) {
                auto& parents = edges.push_back({});
                for (const int parent : graph[node]) parents.push_back(parent);
                costs.push_back({.load = static_cast<double>(loads[node]),
                                 .least = 1,
                                 .scalable = true,
                                 .items = items_per_unit * loads[node]});
            }
            const sluice::detail::precedence order(edges);
            const sluice::detail::group_planner planner(order, costs, {sms, sms});

            const double baseline = graham_para(graph, loads, sms);
            const double first = finish_bound(
                planner.plan({group_selection::block, group_segmenting::after_filling}), 0);
            const double lowest = finish_bound(planner.best_plan(0), 0);
            six_steps += 100 * (1 - first / baseline) / graphs;
            best += 100 * (1 - lowest / baseline) / graphs;
            over_lower_bound += lowest / finish_lower_bound(order, costs, sms) / graphs;
        }
    }
    state.counters["six_steps_percent"] = six_steps;
    state.counters["best_percent"] = best;
    state.counters["best_over_lower_bound"] = over_lower_bound;
    bench::report_floor(state, "dag_bound_cut_points_over_reference", best - reference);
    if (sms == 132 && mean_load == 20) bench::report_floor(state, "dag_bound_cut_percent", best);
}

BENCHMARK_CAPTURE(bound_table, 8_sms_load_20, 8, 20, 8.1)->Iterations(1);
BENCHMARK_CAPTURE(bound_table, 30_sms_load_20, 30, 20, 22.4)->Iterations(1);
BENCHMARK_CAPTURE(bound_table, 132_sms_load_20, 132, 20, 33.0)->Iterations(1);
BENCHMARK_CAPTURE(bound_table, 132_sms_load_200, 132, 200, 14.2)->Iterations(1);

enum class large { deep, unrelated, dense, broadcast };

/// Task i writes element i. In a dense graph it reads 199 of the layer before, and in a broadcast
/// the first 199, which for 10,000 tasks is near the limit on accesses.
sluice::task_graph large_graph(large shape, std::vector<int>& memory) {
    const int tasks = static_cast<int>(memory.size());
    const int reads = shape == large::deep ? 3 : shape == large::dense ? 199 : 0;
    const int layer = shape == large::deep ? 8 : tasks / 10;
    shapes::dice random(1);
    sluice::task_graph graph;
    for (int i = 0; i < tasks; ++i) {
        const sluice::task added = graph.kernel("task", [](const sluice::task_launch&) {});
        added.writes(std::span(&memory[i], 1)).scalable().splittable(4096);
        added.load(1e-4 * random.between(1, 179), 1e-4);
        if (shape == large::broadcast && i >= 199) added.reads(std::span(memory.data(), 199));
        for (int read = 0; read < reads && i >= layer; ++read)
            added.reads(std::span(&memory[i - i % layer - random.between(1, layer)], 1));
    }
    return graph;
}

/// From the declared graph to a checked plan, for each policy that plans.
void planning(benchmark::State& state, large shape) {
    std::vector<int> memory(state.range(0));
    const sluice::task_graph graph = large_graph(shape, memory);
    double slowest = 0;
    while (state.KeepRunning()) {
        for (const auto policy : {sluice::task_policy::greedy, sluice::task_policy::balanced})
            slowest = std::max(slowest, bench::seconds_of([&] {
                                   graph.describe({.policy = policy, .sms = 132});
                               }));
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    bench::report_ceiling(state, "dag_plan_seconds_" + std::to_string(memory.size()), slowest);
    bench::report_ceiling(state, "dag_plan_peak_mib", static_cast<double>(usage.ru_maxrss) / 1024);
}

BENCHMARK_CAPTURE(planning, deep, large::deep)->Arg(1000)->Arg(10000)->Iterations(1);
BENCHMARK_CAPTURE(planning, unrelated, large::unrelated)->Arg(1000)->Arg(10000)->Iterations(1);
BENCHMARK_CAPTURE(planning, dense, large::dense)->Arg(1000)->Arg(10000)->Iterations(1);
BENCHMARK_CAPTURE(planning, broadcast, large::broadcast)->Arg(1000)->Arg(10000)->Iterations(1);

} // namespace
