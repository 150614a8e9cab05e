// What a run takes follows the job, and what is free.

#include <support/pipelines.hpp>

namespace cost_test {

using namespace support;
using sluice::from, sluice::reads, sluice::writes;

constexpr std::size_t mib = 1 << 20;

TEST(Cost, DefaultsCountEveryBuffer) {
    const sluice::simulation simulation({.device_bytes = 8192 * mib});
    const words ids(1024);
    auto uploaded = sluice::make_pipeline()
                        .copy_in<source>()
                        .width<scratch>(16384)
                        .compute_on_host<reads<source>, writes<scratch>>(
                            [](sluice::host_chunk, std::span<const word>, std::span<word>) {})
                        .compute<reads<scratch>>([](sluice::chunk, in_span) {})
                        .build({.threads = 2});
    EXPECT_GE(uploaded.run(from<source>(ids)).chunks, 16U);
    EXPECT_LE(simulation.counts().device_bytes, 64 * mib);

    auto on_device =
        sluice::make_pipeline()
            .copy_in<source>()
            .width<scratch>(16384)
            .compute<reads<source>, writes<scratch>>([](sluice::chunk, in_span, out_span) {})
            .build();
    on_device.run(from<source>(ids));
    EXPECT_LE(simulation.counts().device_bytes, (64 + 257) * mib);
}

TEST(Cost, DefaultSlotsShrinkToWhatIsFreeAndStay) {
    for (const std::size_t free_bytes : {32 * mib, mib, std::size_t{20'000}}) {
        const sluice::simulation simulation({.device_bytes = 2048 * mib});
        const sluice::device_buffer<char> taken(2048 * mib - free_bytes);
        simple_pipeline pipeline = simple(mix_body).build();
        for (const std::size_t length : {1000, 200'000}) {
            words data = noise(length), other = data;
            run(pipeline, data, data);
            EXPECT_TRUE(data == mixed(noise(length)));
            const std::int64_t allocations = simulation.counts().allocations;
            run(pipeline, other, other);
            EXPECT_EQ(simulation.counts().allocations, allocations);
        }
    }
}

TEST(Cost, WhatTheUserSetDoesNotShrink) {
    const sluice::simulation simulation({.device_bytes = 10 * mib});
    EXPECT_EQ(simple(mix_body).build({.chunk_items = mib / 2}).options().chunk_items, mib / 2);
    EXPECT_ERROR("lower chunk_items or depth",
                 simple(mix_body).build({.depth = 4, .chunk_items = mib / 2}));
}

} // namespace cost_test
