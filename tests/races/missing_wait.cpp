// missing_wait N: runs the three-step pipeline without its N-th wait, which is removed after the
// proof. ThreadSanitizer must report a race, and none when N is 4 and all the waits stay.

#include <sluice/pipeline.hpp>

#include <algorithm>
#include <cstdlib>

namespace {

using namespace sluice::detail;

struct samples : sluice::buffer<int> {};
struct levels : sluice::buffer<int> {};

void twice(sluice::chunk c, sluice::device_span<const int> in, sluice::device_span<int> out) {
    sluice::for_each(c.stream, in.size(), [=](std::size_t i) { out[i] = 2 * in[i]; });
}

blueprint three_steps() {
    using clauses = stage_phrases<sluice::reads<samples>, sluice::writes<levels>>;
    using copied_in = continued<empty_script, phrase<verb::copy_in, samples>>::type;
    using whole = continued<with_stage<copied_in, verb::stage, clauses>::type,
                            phrase<verb::copy_out, levels>>::type;
    blueprint print;
    note_tags<whole>(print, clauses{});
    print.stages.push_back({erase_body<sluice::chunk>(&twice, clauses{})});
    print.complete(whole::declared(style::inferred));
    return print;
}

/// Returns how many waits there were.
int remove_wait(routed_plan& routed, int which) {
    int seen = 0;
    for (step& each : routed.names.schedule.steps) {
        list<step_wait> kept;
        for (const step_wait& wait : each.waits)
            if (seen++ != which) kept.push_back(wait);
        each.waits = kept;
    }
    routed.graph = step_graph(routed.names.schedule);
    return seen;
}

} // namespace

int main(int argc, char** argv) {
    core pipeline(three_steps(), {.streams = 3, .depth = 2, .chunk_items = 64});
    // The plan for pinned memory, which the run below will find in the cache.
    auto& routed = const_cast<routed_plan&>(*pipeline.state.routed);
    if (argc != 2 || remove_wait(routed, std::atoi(argv[1])) != 4) return 2;

    sluice::pinned_buffer<int> in(64 * 20), out(in.size());
    std::fill(in.begin(), in.end(), 21);
    pipeline.run(argument_eraser<sluice::inputs<samples>, sluice::outputs<levels>>::erase(
        sluice::from<samples>(in), sluice::to<levels>(out)));
    return std::count(out.begin(), out.end(), 42) == 64 * 20 ? 0 : 1;
}
