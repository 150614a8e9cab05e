// How a batch loop's time for each request grows with the backlog and with the rows. 1 is linear.

#include <harness/harness.hpp>

#include <sluice/loop.hpp>

namespace {

using batch = sluice::batch_loop<int>;

enum class traffic {
    served,    ///< Each gets one token.
    cancelled, ///< None gets any.
    preempted, ///< The older half stays preempted while the younger half is served.
    wide,      ///< There is a row for each, and all end in one step.
};

double seconds_a_request(traffic kind, int requests) {
    batch loop({.rows = kind == traffic::wide ? requests : 64, .positions = 4},
               {.compute = [](const batch::step&) {},
                .commit = [](const sluice::batch_entry&, int) { return true; }});
    loop.run(); // It takes its streams and memory.
    const int prompt[] = {1};
    const double seconds = bench::seconds_of([&] {
        for (int i = 0; i < requests; ++i) {
            const std::size_t request = loop.submit(prompt, kind == traffic::wide ? 2 : 1);
            if (kind == traffic::cancelled) loop.cancel(request);
            if (kind == traffic::preempted && i < requests / 2) loop.preempt(request);
        }
        loop.run();
    });
    return seconds / requests;
}

void backlog(benchmark::State& state, traffic kind) {
    double growth = 0;
    while (state.KeepRunning())
        growth = seconds_a_request(kind, 64'000) / seconds_a_request(kind, 4'000);
    bench::report_ceiling(state, "batch_request_cost_at_16x", growth);
}

BENCHMARK_CAPTURE(backlog, served, traffic::served)->Iterations(1);
BENCHMARK_CAPTURE(backlog, cancelled, traffic::cancelled)->Iterations(1);
BENCHMARK_CAPTURE(backlog, preempted, traffic::preempted)->Iterations(1);
BENCHMARK_CAPTURE(backlog, wide, traffic::wide)->Iterations(1);

} // namespace
