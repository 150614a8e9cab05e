#include <sluice/pipeline.hpp>

#include <cstdio>
#include <vector>

struct samples : sluice::buffer<float> {};
struct squares : sluice::buffer<float> {};

void square(sluice::chunk c, sluice::device_span<const float> in, sluice::device_span<float> out) {
    sluice::for_each(c.stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = in[i] * in[i]; });
}

int main() {
    const std::vector<float> input(10'000'000, 3.0F);
    std::vector<float> output(input.size());

    auto pipeline = sluice::make_pipeline()
                        .copy_in<samples>()
                        .compute<sluice::reads<samples>, sluice::writes<squares>>(square)
                        .copy_out<squares>()
                        .build();
    const auto report = pipeline.run(sluice::from<samples>(input), sluice::to<squares>(output));

    std::printf("%zu items in %zu chunks; the last is %g\n", report.items, report.chunks,
                output.back());
    return output.back() == 9.0F ? 0 : 1;
}
