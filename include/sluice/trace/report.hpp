#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>
#include <string>
#include <vector>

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

/// How busy one lane was.
struct lane_report {
    std::string name;        ///< As in the plan.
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
    double upload_bytes_per_second = 0;    ///< While copying; 0 if there were no copies.
    double download_bytes_per_second = 0;  ///< Likewise.
    std::vector<lane_report> lanes{};      ///< Those that ran a step.
    bottleneck verdict = bottleneck::idle; ///< What limits the run.
    std::string finding{};                 ///< The verdict in plain words.
    std::string advice{};                  ///< The next thing to try.
    /// Moved by the uploads. For a packed input, that is what crossed the link.
    std::size_t upload_bytes = 0;
    std::size_t download_bytes = 0; ///< Moved by the downloads.
};

} // namespace SLUICE_NAMESPACE
