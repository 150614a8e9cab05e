// What only the host back end can count, fail or pose as.

#include <support/pipelines.hpp>

#include <atomic>
#include <map>
#include <set>

namespace simulation_test {

using namespace support;
using sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

TEST(Simulation, AskedForNStreamsAPipelineUsesN) {
    const guarded data(memory::pinned, noise(400));
    for (const int streams : {1, 2, 3, 4, 8, 13}) {
        const sluice::simulation simulation;
        simple_pipeline pipeline = simple(mix_body).build({.streams = streams, .chunk_items = 10});
        run(pipeline, data, data);
        EXPECT_EQ(simulation.counts().streams, streams);
        EXPECT_EQ(pipeline.options().streams, streams);
    }
    EXPECT_EQ(simple(mix_body).build({.streams = 9, .depth = 2}).options().streams, 6);
}

TEST(Simulation, OnceWarmARunOfAnySizeMakesNothing) {
    for (const memory kind : {memory::pinned, memory::pageable}) {
        const sluice::simulation simulation;
        const guarded in(kind, noise(1'500'000)), out(kind, in.size());
        simple_pipeline pipeline = simple(mix_body).build();
        sluice::transformer<word> transform({.route = sluice::route::copies});
        const auto made_by = [&](std::size_t length) {
            run(pipeline, std::span(in.data(), length), std::span(out.data(), length));
            transform(std::span(in.data(), length), std::span(out.data(), length), mix{});
            const sluice::simulation_counts counts = simulation.counts();
            return std::vector{counts.allocations, counts.streams, counts.events,
                               counts.device_bytes, counts.pinned_bytes};
        };
        const auto warm = made_by(10);
        for (const std::size_t length : {0, 70'000, 1'500'000, 3}) EXPECT_EQ(made_by(length), warm);
    }
}

TEST(Simulation, ASourceMayBeFarLargerThanTheDevice) {
    const sluice::simulation simulation({.device_bytes = 1 << 20});
    std::size_t left = 4 << 20, drained = 0;
    simple_pipeline pipeline = simple([](sluice::chunk, in_span, out_span) {}).build();
    run(
        pipeline,
        [&](std::span<word> room) {
            const std::size_t count = std::min(left, room.size());
            left -= count;
            return count;
        },
        [&](std::span<const word> chunk) { drained += chunk.size(); });
    EXPECT_EQ(drained, 4U << 20);
    EXPECT_LT(simulation.counts().pinned_bytes, 1 << 20);
}

TEST(Simulation, AnotherDevicesStreamWorksAndLeavesTheCurrentOneCurrent) {
    const sluice::simulation simulation({.devices = 2});
    const sluice::stream second = [] {
        const sluice::device_guard guard(1);
        return sluice::stream();
    }();
    sluice::device_buffer<word> buffer(second, 4);
    sluice::fill(second, buffer, 3);
    enqueue_mix(second, buffer, buffer);
    second.record().sync();
    EXPECT_EQ(download(buffer), mixed(words(4, 3)));

    words data = noise(100);
    simple_pipeline pipeline = simple([](sluice::chunk c, in_span in, out_span out) {
                                   EXPECT_EQ(c.device, 1);
                                   EXPECT_EQ(sluice::current_device(), 1);
                                   mix_body(c, in, out);
                               })
                                   .use_streams({second})
                                   .build({.chunk_items = 30});
    run(pipeline, data, data);
    EXPECT_EQ(data, mixed(noise(100)));
    EXPECT_EQ(sluice::current_device(), 0);
}

struct offset : sluice::constant<word> {};
struct sum : sluice::partial<word> {};
struct carried : sluice::state<word> {};

TEST(Simulation, SeveralDevicesShareChunksAndEachHasTheConstants) {
    for (const memory kind : {memory::pinned, memory::pageable}) {
        const sluice::simulation simulation({.delay_seed = 5, .devices = 4});
        std::map<int, std::set<const word*>> constants;
        auto pipeline =
            sluice::make_pipeline()
                .use_devices({3, 1, 2})
                .copy_in<offset>()
                .copy_in<source>()
                .compute<reads<source, offset>, writes<result>, updates<sum>>(
                    [&](sluice::chunk c, in_span in, in_span added, out_span out, out_span total) {
                        EXPECT_EQ(c.device, sluice::current_device());
                        constants[c.device].insert(added.data());
                        sluice::for_each(c.stream, in.size(), [=](std::size_t i) {
                            out[i] = in[i] + added[0];
                            total[0] += 1;
                        });
                    })
                .copy_out<result>()
                .copy_out<sum>(std::plus<>{})
                .build({.chunk_items = 10});
        const guarded in(kind, noise(995));
        const words five{5};
        words expected = noise(995), count(1);
        for (word& value : expected) value += 5;
        collector sink;
        pipeline.run(from<offset>(five), from<source>(in), to<result>(sink), to<sum>(count));
        EXPECT_EQ(sink.values, expected);
        EXPECT_EQ(count[0], 995U);
        EXPECT_EQ(constants.size(), 3U);
        EXPECT_EQ(constants[1].size(), 1U);
        EXPECT_NE(constants[1], constants[2]);
        EXPECT_EQ(sluice::current_device(), 0);
    }
}

TEST(Simulation, AStateOnSeveralDevicesIsRefused) {
    const sluice::simulation simulation({.devices = 2});
    EXPECT_ERROR("the state 'carried' cannot be handed between several devices",
                 sluice::make_pipeline()
                     .use_devices({0, 1})
                     .copy_in<source>()
                     .compute<updates<carried>>([](sluice::chunk, out_span) {})
                     .build());
    EXPECT_ERROR("selecting a device", simple(mix_body).use_devices({0, 2}).build());
}

} // namespace simulation_test
