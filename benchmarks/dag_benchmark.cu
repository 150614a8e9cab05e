// Balanced groups against the greedy schedule and one stream, and runs against their bound. Races
// replay CUDA graphs, and are timed by the wall clock.

#include <dag/workload.cuh>

#include <cmath>
#include <deque>
#include <optional>

namespace {

using sluice::task_policy;

const char* const shape_names[] = {"gaussian", "laplace", "stencil"};

workload::graph draw_graph(int shape, int mean_load, int draw) {
    const shapes::edges edges = shape == 0   ? shapes::gaussian_elimination(8)
                                : shape == 1 ? shapes::laplace(6)
                                             : shapes::stencil(6);
    shapes::dice random(draw);
    return {edges, shapes::loads(edges, mean_load, random), workload::unit_seconds()};
}

double mean_of(const std::vector<double>& values) {
    double sum = 0;
    for (const double value : values) sum += value;
    return sum / static_cast<double>(values.size());
}

void report_spread(benchmark::State& state, const std::string& name,
                   const std::vector<double>& values) {
    const double mean = mean_of(values);
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    state.counters[name + "_mean"] = mean;
    state.counters[name + "_sd"] = std::sqrt(squares / static_cast<double>(values.size() - 1));
    state.counters[name + "_max"] = *std::max_element(values.begin(), values.end());
}

/// Races the policies on each draw of the loads, and reports the draws' median times in units of a
/// kernel's least time. Returns the mean of balanced over greedy.
double race_policies(benchmark::State& state, int draws, const sluice::sm_partition* partition) {
    const int shape = static_cast<int>(state.range(0));
    std::vector<std::pair<std::string, task_policy>> policies = {
        {"balanced", task_policy::balanced}, {"greedy", task_policy::greedy}};
    if (partition == nullptr) policies.emplace_back("one_stream", task_policy::one_stream);

    std::deque<workload::graph> graphs;
    std::deque<sluice::task_schedule> schedules;
    std::vector<bench::rival> rivals;
    std::vector<double> lower_bounds;
    for (int draw = 0; draw < draws; ++draw) {
        auto& graph =
            graphs.emplace_back(draw_graph(shape, static_cast<int>(state.range(1)), draw));
        for (const auto& [name, policy] : policies) {
            auto& schedule = schedules.emplace_back(
                graph.tasks.build({.policy = policy, .partition = partition, .replay = true}));
            rivals.push_back({name + std::to_string(draw), [&schedule] { schedule.run(); },
                              [&graph] { graph.reset(); },
                              [&graph] { return graph.ran_once_in_order(); }});
        }
        lower_bounds.push_back(schedules.back().bound().lower_bound_seconds);
    }
    const bench::timings times = bench::race(state, rivals);
    state.counters.clear();

    std::map<std::string, std::vector<double>> units;
    for (int draw = 0; draw < draws; ++draw) {
        for (const auto& [name, policy] : policies)
            units[name].push_back(times.median(name + std::to_string(draw)) /
                                  workload::unit_seconds());
        units["ratio"].push_back(units["balanced"].back() / units["greedy"].back());
    }
    for (const auto& [name, values] : units) report_spread(state, name, values);
    state.counters["lower_bound_mean"] = mean_of(lower_bounds) / workload::unit_seconds();
    state.counters["unit_us"] = 1e6 * workload::unit_seconds();
    state.SetLabel(shape_names[shape]);
    return mean_of(units["ratio"]);
}

void whole_device(benchmark::State& state) {
    const double ratio = race_policies(state, 10, nullptr);
    bench::report_ceiling(state, "dag_over_greedy", ratio);
    if (state.range(0) != 0 && state.range(1) == 20)
        bench::report_ceiling(state, "dag_light_over_greedy", ratio);
}

/// With light loads greedy loses either a whole unit or nothing, so ten draws are a rough mean.
void hundred_draws(benchmark::State& state) { race_policies(state, 100, nullptr); }

void confined(benchmark::State& state) {
    std::optional<sluice::sm_partition> partition;
    try {
        partition = sluice::sm_partition::split(static_cast<int>(state.range(2))).first;
    } catch (const sluice::error& refusal) {
        state.SkipWithError(refusal.what());
        return;
    }
    const double ratio = race_policies(state, 10, &*partition);
    state.counters["sms"] = partition->sms();
    state.counters["gain_percent"] = 100 * (1 - ratio);
}

/// Each iteration is one run of a schedule that was profiled with the default margin.
void against_the_bound(benchmark::State& state) {
    const int shape = static_cast<int>(state.range(0));
    workload::graph graph = draw_graph(shape, static_cast<int>(state.range(1)), 0);
    sluice::task_schedule schedule = graph.tasks.build(
        {.policy = task_policy::balanced, .replay = state.range(2) != 0, .profile = true});
    const auto run_and_verify = [&] {
        graph.reset();
        schedule.run();
        bench::insist(graph.ran_once_in_order(), "the profiled schedule's output is wrong");
    };
    run_and_verify();

    const sluice::task_bound& bound = schedule.bound();
    bench::timings times;
    double late = 0, late_by_the_host = 0;
    while (state.KeepRunning()) {
        const sluice::task_report report = schedule.run();
        times.add("device", report.device_seconds);
        late += report.device_seconds > bound.seconds ? 1 : 0;
        late_by_the_host += report.seconds > bound.seconds ? 1 : 0;
    }
    run_and_verify();
    const double thousands = static_cast<double>(state.iterations()) / 1000;
    state.counters["bound_us"] = 1e6 * bound.seconds;
    state.counters["barrier_us"] = 1e6 * bound.barrier_seconds;
    state.counters["groups"] = bound.groups;
    state.counters["median_us"] = 1e6 * times.median("device");
    state.counters["p999_us"] = 1e6 * times.quantile("device", 0.999);
    state.counters["max_us"] = 1e6 * times.quantile("device", 1);
    state.counters["wall_clock_late_per_1000"] = late_by_the_host / thousands;
    // Without replay, the bound also depends on the host keeping ahead of the device.
    const std::string mode = schedule.options().replay ? "" : "_without_replay";
    bench::report_ceiling(state, "dag_late_runs_per_1000" + mode, late / thousands);
    bench::report_ceiling(state, "dag_bound_over_median", bound.seconds / times.median("device"));
    state.SetLabel(shape_names[shape]);
}

// Arguments: the shape, the mean load, and then the SMs asked for or whether to replay.
BENCHMARK(whole_device)->ArgsProduct({{0, 1, 2}, {20, 90}})->Iterations(9);
BENCHMARK(whole_device)->ArgsProduct({{0, 1, 2}, {400}})->Iterations(3);
BENCHMARK(hundred_draws)->ArgsProduct({{1, 2}, {20}})->Iterations(3);
BENCHMARK(confined)->ArgsProduct({{0, 1, 2}, {4, 20}, {8, 30}})->Iterations(3);
BENCHMARK(against_the_bound)->ArgsProduct({{0, 1, 2}, {20}, {1}})->Iterations(3000);
BENCHMARK(against_the_bound)->ArgsProduct({{0, 1, 2}, {90}, {1}})->Iterations(1000);
BENCHMARK(against_the_bound)->ArgsProduct({{0, 1, 2}, {20}, {0}})->Iterations(2000);

} // namespace
