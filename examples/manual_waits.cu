// A pipeline with its waits written by hand. Remove any one of the four, and it does not compile.

#include <sluice/pipeline.hpp>

#include <cmath>
#include <cstdio>

using sluice::device_span, sluice::reads, sluice::writes;

struct samples : sluice::buffer<float> {};
struct levels : sluice::buffer<float> {};

// Lanes and events are named by types, which need no definition.
struct upload;
struct work;
struct download;
struct loaded;
struct computed;
struct stored;

void to_decibels(sluice::chunk c, device_span<const float> in, device_span<float> out) {
    sluice::for_each(c.stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = 20 * log10f(in[i]); });
}

int main() {
    // clang-format off
    auto pipeline = sluice::make_manual_pipeline()
        .on<upload>().wait_reuse<computed>().copy_in<samples>().record<loaded>()
        .on<work>().wait<loaded>().wait_reuse<stored>()
            .compute<reads<samples>, writes<levels>>(to_decibels).record<computed>()
        .on<download>().wait<computed>().copy_out<levels>().record<stored>()
        .build();
    // clang-format on

    sluice::pinned_buffer<float> input(1'000'000), output(input.size());
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i + 1);
    const auto report = pipeline.run(sluice::from<samples>(input), sluice::to<levels>(output));

    std::size_t wrong = 0;
    for (std::size_t i = 0; i < input.size(); ++i)
        if (!(std::fabs(output[i] - 20 * std::log10(input[i])) < 1e-3F)) ++wrong;
    std::printf("%zu levels in %zu chunks, %zu wrong\n", report.items, report.chunks, wrong);
    return wrong == 0 ? 0 : 1;
}
