#pragma once

#include <sluice/trace/detail/advice.hpp>

namespace SLUICE_NAMESPACE {

struct lane_report {
    std::string name;
    double busy_seconds = 0; ///< While at least one of its steps ran.
};

/// What a trace shows, of the steps that it kept. Fields are only ever appended.
struct trace_report {
    std::size_t chunks = 0;         ///< Or a loop's steps; 1 for a task graph.
    std::size_t dropped_steps = 0;  ///< Over `max_steps`, or lost to a kernel's fault.
    double seconds = 0;             ///< From the first step's start to the last one's end.
    double work_seconds = 0;        ///< The same steps, as long as here, with no overlap.
    double best_seconds = 0;        ///< The same steps with all the overlap there can be.
    double clock_error_seconds = 0; ///< The most by which host and device times are out of step.
    double upload_bytes_per_second = 0; ///< While copying; 0 if there were no copies.
    double download_bytes_per_second = 0;
    std::vector<lane_report> lanes{};
    bottleneck verdict = bottleneck::idle;
    std::string finding{}; ///< The verdict in plain words.
    std::string advice{};  ///< The next thing to try.
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail::traces {

inline trace_report make_report(const timeline& run) {
    const usage found = measure_usage(run);
    const judgement verdict = judge(run, found);
    trace_report report{.chunks = found.passes,
                        .dropped_steps = run.dropped,
                        .seconds = found.seconds,
                        .work_seconds = found.work,
                        .best_seconds = found.best,
                        .clock_error_seconds = run.clock_error,
                        .upload_bytes_per_second = found.upload_rate,
                        .download_bytes_per_second = found.download_rate,
                        .verdict = verdict.cause,
                        .finding = finding_for(run, found, verdict),
                        .advice = advice_for(run, found, verdict)};
    for (const lane_records& lane : by_lane(run))
        report.lanes.push_back({run.names.lanes[lane.lane], covered_seconds(lane.records)});
    return report;
}

/// "32 chunks in 12.3 ms"
inline std::string summary_of(const timeline& run, const trace_report& report) {
    const std::string count = run.names.schedule.repeats ? count_text(report.chunks, run.names.pass)
                                                         : count_text(run.records.size(), "step");
    std::string text = format("%s in %s", count.c_str(), duration_text(report.seconds).c_str());
    if (run.dropped != 0) text += format(" (%s not kept)", count_text(run.dropped, "step").c_str());
    return text;
}

} // namespace SLUICE_NAMESPACE::detail::traces
