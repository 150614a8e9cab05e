#pragma once

// Times rivals against each other. Hosts differ by more than half in link speed, so a figure means
// something only beside a baseline that ran in the same process, turn and turn about.

#include <benchmark/benchmark.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

struct rival {
    std::string name;
    std::function<void()> run;       ///< Timed. It returns when its result is complete.
    std::function<void()> poison{};  ///< Spoils the output, before each run that is verified.
    std::function<bool()> verify{};  ///< Whether the output is right.
    std::function<void()> cleanup{}; ///< Not timed; after every run.
};

/// Seconds of each rival's runs, by name.
class timings {
public:
    void add(const std::string& name, double seconds) { samples_[name].push_back(seconds); }
    double quantile(const std::string& name, double share) const;
    double median(const std::string& name) const { return quantile(name, 0.5); }

private:
    std::map<std::string, std::vector<double>> samples_;
};

double seconds_of(const std::function<void()>& action);

/// The median of `rounds` runs, after one to warm up.
double median_seconds(int rounds, const std::function<void()>& action);

/// Runs all rivals once an iteration, in shuffled order. Each median becomes a counter,
/// `<name>_ms`. Before those rounds and after them, each rival has an untimed run that is verified.
/// A wrong output throws.
timings race(benchmark::State& state, const std::vector<rival>& rivals);

/// Registers a case of so many rounds. If it throws, the other cases still run, and the program
/// exits with 1.
void add_case(const std::string& name, int rounds,
              const std::function<void(benchmark::State&)>& body);

/// Report a figure for `ratios.tsv`, which keeps the worst of those with one name: the highest
/// for a target that is a ceiling, and the lowest for one that is a floor.
void report_ceiling(benchmark::State& state, const std::string& name, double value);
void report_floor(benchmark::State& state, const std::string& name, double value);

/// Ends the program with a message unless `condition` holds.
void insist(bool condition, const std::string& what);

/// Ends the program unless a CUDA call succeeded. Baselines use it, to have no sluice in them.
void must(int cuda_result);

} // namespace bench
