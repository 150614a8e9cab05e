#include "harness.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

std::map<std::string, double>& worst_figures() {
    static std::map<std::string, double> figures;
    return figures;
}

bool a_case_failed = false;

void describe_hardware() {
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);) {
        if (!line.starts_with("model name")) continue;
        benchmark::AddCustomContext("cpu", line.substr(line.find(':') + 2));
        break;
    }
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess) {
        benchmark::AddCustomContext("gpu", "none");
        return;
    }
    int driver = 0;
    must(cudaDriverGetVersion(&driver));
    benchmark::AddCustomContext("gpu", properties.name);
    benchmark::AddCustomContext("gpu_sms", std::to_string(properties.multiProcessorCount));
    benchmark::AddCustomContext("cuda_driver", std::to_string(driver));
    benchmark::AddCustomContext("cuda_runtime", std::to_string(CUDART_VERSION));
}

/// Takes `--ratios=FILE` out of the arguments.
std::string take_ratios_path(int& argc, char** argv) {
    constexpr std::string_view flag = "--ratios=";
    std::string path;
    char** const end = std::remove_if(argv + 1, argv + argc, [&](std::string_view argument) {
        if (argument.starts_with(flag)) path = argument.substr(flag.size());
        return argument.starts_with(flag);
    });
    argc = static_cast<int>(end - argv);
    return path;
}

void run_and_verify(const rival& one, const std::string& when) {
    if (one.poison) one.poison();
    one.run();
    if (one.verify && !one.verify())
        throw std::runtime_error("the output of " + one.name + " is wrong " + when +
                                 " the timed rounds");
    if (one.cleanup) one.cleanup();
}

} // namespace

double timings::quantile(const std::string& name, double share) const {
    std::vector<double> sorted = samples_.at(name);
    std::sort(sorted.begin(), sorted.end());
    const auto rank = static_cast<std::size_t>(share * static_cast<double>(sorted.size()));
    return sorted[std::min(rank, sorted.size() - 1)];
}

double seconds_of(const std::function<void()>& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(int rounds, const std::function<void()>& action) {
    action();
    timings times;
    for (int round = 0; round < rounds; ++round) times.add("", seconds_of(action));
    return times.median("");
}

timings race(benchmark::State& state, const std::vector<rival>& rivals) {
    for (const rival& each : rivals) run_and_verify(each, "before");

    timings times;
    std::vector<std::size_t> turns(rivals.size());
    std::iota(turns.begin(), turns.end(), 0);
    std::mt19937 random(1);
    while (state.KeepRunning()) {
        std::shuffle(turns.begin(), turns.end(), random);
        for (const std::size_t turn : turns) {
            times.add(rivals[turn].name, seconds_of(rivals[turn].run));
            if (rivals[turn].cleanup) rivals[turn].cleanup();
        }
    }
    // Rivals share an output, so each needs a run of its own to show what it writes by now.
    for (const rival& each : rivals)
        if (each.verify) run_and_verify(each, "after");

    for (const rival& each : rivals)
        state.counters[each.name + "_ms"] = 1e3 * times.median(each.name);
    return times;
}

void add_case(const std::string& name, int rounds,
              const std::function<void(benchmark::State&)>& body) {
    const auto guarded = [body](benchmark::State& state) {
        try {
            body(state);
        } catch (const std::exception& failure) {
            a_case_failed = true;
            state.SkipWithError(failure.what());
        }
    };
    benchmark::RegisterBenchmark(name.c_str(), guarded)
        ->Iterations(rounds)
        ->Unit(benchmark::kMillisecond);
}

void report_ceiling(benchmark::State& state, const std::string& name, double value) {
    state.counters[name] = value;
    double& worst = worst_figures().try_emplace(name, value).first->second;
    worst = std::max(worst, value);
}

void report_floor(benchmark::State& state, const std::string& name, double value) {
    state.counters[name] = value;
    double& worst = worst_figures().try_emplace(name, value).first->second;
    worst = std::min(worst, value);
}

void insist(bool condition, const std::string& what) {
    if (condition) return;
    std::fprintf(stderr, "benchmark failed: %s\n", what.c_str());
    std::fflush(stdout);
    std::_Exit(1);
}

void must(int cuda_result) {
    if (cuda_result != cudaSuccess)
        insist(false, cudaGetErrorString(static_cast<cudaError_t>(cuda_result)));
}

} // namespace bench

int main(int argc, char** argv) {
    const std::string ratios_path = bench::take_ratios_path(argc, argv);
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
    bench::describe_hardware();
    try {
        benchmark::RunSpecifiedBenchmarks();
    } catch (const std::exception& failure) {
        bench::insist(false, failure.what());
    }
    benchmark::Shutdown();

    const int status = bench::a_case_failed ? 1 : 0;
    if (ratios_path.empty()) return status;
    std::ofstream ratios(ratios_path, std::ios::app);
    for (const auto& [name, value] : bench::worst_figures())
        ratios << name << '\t' << value << '\n';
    bench::insist(ratios.flush().good(), "cannot write " + ratios_path);
    return status;
}
