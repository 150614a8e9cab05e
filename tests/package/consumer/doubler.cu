#include "doubler.hpp"

sluice::pipeline<sluice::inputs<values>, sluice::outputs<values>> make_doubler() {
    const auto body = [](sluice::chunk c, sluice::device_span<float> data) {
        sluice::for_each(c.stream, data.size(),
                         [=] SLUICE_HOST_DEVICE(std::size_t i) { data[i] *= 2; });
    };
    return sluice::make_pipeline()
        .copy_in<values>()
        .compute<sluice::updates<values>>(body)
        .copy_out<values>()
        .build();
}
