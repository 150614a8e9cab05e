#pragma once

// Timelines that no clock has touched.

#include <sluice/trace/detail/timeline.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace made_up {

using sluice::detail::activity;
using sluice::detail::traces::timeline;

inline constexpr double us = 1e-6;
inline constexpr double ms = 1e-3;

struct stage {
    std::string name; ///< Its lane's too.
    activity kind;
    double seconds;
    int at_once = 1;           ///< Chunks.
    int threads = 1;           ///< That share a chunk.
    double issuing = 3 * us;   ///< The host's time for a device step.
    bool syncs_stream = false; ///< The host waits for its end.
};

inline bool is_on_host(activity kind) {
    return kind >= activity::staging && kind != activity::bookkeeping;
}

struct shape {
    std::size_t chunks = 64;
    std::size_t depth = 4;
    int host_threads = 4;
    double arrival = 0; ///< The time from one chunk to the next.
};

/// What a pipeline of `stages` would do, with one thread that issues and nothing else in its way.
inline timeline simulate(const std::vector<stage>& stages, const shape& how = {}) {
    timeline run{.host_threads = how.host_threads};
    for (const stage& each : stages) {
        run.names.schedule.add_step(run.names.lanes.size(), is_on_host(each.kind));
        run.names.lanes.push_back(each.name);
        run.names.steps.push_back({each.name, each.kind});
    }

    const auto end_of = [&](std::size_t chunk, std::size_t back, std::size_t step) {
        return chunk < back ? 0 : run.records[(chunk - back) * stages.size() + step].end;
    };
    double host = 0;
    for (std::size_t chunk = 0; chunk < how.chunks; ++chunk) {
        host = std::max(host, how.arrival * static_cast<double>(chunk));
        double ready = end_of(chunk, how.depth, stages.size() - 1);
        for (std::size_t step = 0; step < stages.size(); ++step) {
            const stage& each = stages[step];
            const bool on_host = is_on_host(each.kind);
            const double asked = host;
            const double start = std::max({ready, asked, end_of(chunk, each.at_once, step)});
            if (!on_host) host += each.issuing;
            ready = std::max(start, host) + each.seconds;
            if (each.syncs_stream) host = ready;
            run.records.push_back({static_cast<int>(step), on_host ? -1 : 0, chunk, 1'000'000,
                                   start, ready, (ready - start) * each.threads, asked, host});
        }
    }
    std::sort(run.records.begin(), run.records.end(),
              [](const auto& a, const auto& b) { return a.start < b.start; });
    return run;
}

inline std::vector<stage> three_stages(double in, double kernel, double out) {
    return {{"up", activity::copy_in, in},
            {"work", activity::kernel, kernel},
            {"down", activity::copy_out, out}};
}

} // namespace made_up
