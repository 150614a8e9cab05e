// The time of an audit of the README's program, beside that of a run.

#include <harness/harness.hpp>

#include <sluice/audit.hpp>

#include <algorithm>
#include <vector>

namespace {

struct samples : sluice::buffer<float> {};
struct squares : sluice::buffer<float> {};

void square(sluice::chunk c, sluice::device_span<const float> in, sluice::device_span<float> out) {
    sluice::for_each(c.stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = in[i] * in[i]; });
}

void first_pipeline(benchmark::State& state) {
    const std::vector<float> input(10'000'000, 3.0F);
    std::vector<float> output(input.size());
    const auto build = [] {
        return sluice::make_pipeline()
            .copy_in<samples>()
            .compute<sluice::reads<samples>, sluice::writes<squares>>(square)
            .copy_out<squares>()
            .build();
    };
    auto audited = build();
    auto plain = build();
    const auto in = sluice::from<samples>(input);
    const auto out = sluice::to<squares>(output);

    const auto audit = [&] {
        bench::insist(sluice::audit(audited, in, out).findings.empty(), "the audit has a finding");
    };
    const auto poison = [&] { std::ranges::fill(output, 0.0F); };
    const auto verify = [&] { return std::ranges::count(output, 9.0F) == std::ssize(output); };
    const bench::timings taken =
        bench::race(state, {{"audit", audit, poison, verify},
                            {"run", [&] { plain.run(in, out); }, poison, verify}});
    bench::report_ceiling(state, "audit_seconds", taken.median("audit"));
}

BENCHMARK(first_pipeline)->Iterations(5);

} // namespace
