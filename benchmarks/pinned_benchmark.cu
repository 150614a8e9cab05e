// sluice against hand-written CUDA, on pinned memory.

#include <baselines/pinned.cuh>
#include <chain_pipeline.cuh>

namespace {

using plain::gib, plain::kib, plain::mib;

enum class workload { copy_bound, balanced, compute_bound };

int steps_for(workload kind) {
    if (kind == workload::copy_bound) return 1;
    return plain::balanced_steps() * (kind == workload::balanced ? 1 : 3);
}

template <workload Kind>
void by_copies(benchmark::State& state, std::size_t bytes) {
    const plain::job work = chained::pinned_data::job(bytes, steps_for(Kind));
    const plain::pinned_schedules hand(work);
    const auto best = hand.tune();
    chained::pipeline by_default = chained::build(work.steps);

    std::vector<bench::rival> rivals = {
        work.rival("serial", [&] { hand.serial(); }),
        work.rival("textbook", [&] { hand.textbook(); }),
        work.rival("hand_tuned", [&] { hand.staged_by_events(best); }),
        {"copy_floor", [&] { hand.copy_floor(); }},
        work.rival("sluice", [&] { chained::run(by_default, work); })};
    std::vector<chained::pipeline> by_streams;
    // Counts of streams, the tuner and the mapped route are judged on the balanced workload.
    chained::pipeline tuned = chained::build(work.steps, {}, sluice::touches_once);
    if (Kind == workload::balanced) {
        for (const int streams : {1, 2, 4, 8}) {
            by_streams.push_back(chained::build(work.steps, {.streams = streams}));
            rivals.push_back(
                work.rival("sluice_" + std::to_string(streams) + "_streams",
                           [&, i = by_streams.size() - 1] { chained::run(by_streams[i], work); }));
        }
        const sluice::options found = tuned.tune(sluice::from<chained::input>(work.in),
                                                 sluice::to<chained::output>(work.out));
        state.counters["tuned_is_mapped"] = found.route == sluice::route::mapped ? 1 : 0;
        state.counters["tuned_chunk_kib"] = static_cast<double>(found.chunk_items) / 256;
        rivals.push_back(work.rival("hand_mapped", [&] { hand.mapped(); }));
        rivals.push_back(work.rival("sluice_tuned", [&] { chained::run(tuned, work); }));
    }

    const bench::timings times = bench::race(state, rivals);
    state.counters["hand_chunk_kib"] = static_cast<double>(best.chunk) / 256;
    const double ratio = times.median("sluice") / times.median("hand_tuned");
    state.counters["over_tuned"] = ratio;
    if (bytes >= 4 * mib) bench::report_ceiling(state, "pinned_over_tuned", ratio);
    if (Kind != workload::balanced) return;

    const double by_hand = std::min(times.median("hand_tuned"), times.median("hand_mapped"));
    if (bytes >= 4 * mib)
        bench::report_ceiling(state, "tuned_over_best", times.median("sluice_tuned") / by_hand);
    else
        bench::report_ceiling(state, "tuned_small_added_us",
                              1e6 * (times.median("sluice_tuned") - by_hand));
}

const bool registered = [] {
    for (const std::size_t bytes : {64 * kib, mib, 4 * mib, 64 * mib, gib}) {
        chained::add_case("balanced", bytes, by_copies<workload::balanced>);
        chained::add_case("copy_bound", bytes, by_copies<workload::copy_bound>);
        chained::add_case("compute_bound", bytes, by_copies<workload::compute_bound>);
    }
    return true;
}();

} // namespace
