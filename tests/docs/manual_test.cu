// The code of the manual's pages on a first pipeline, feeds, testing and resources.

#include <support/testing.hpp>

#include <sluice/pipeline.hpp>

namespace manual_test {

using sluice::device_span, sluice::from, sluice::reads, sluice::to, sluice::writes;

struct points : sluice::buffer<float> {};
struct weights : sluice::constant<float> {};
struct scores : sluice::buffer<float> {};

void score(sluice::chunk c, device_span<const float> in, device_span<const float> w,
           device_span<float> out) {
    sluice::for_each(c.stream, c.items, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        out[i] = in[3 * i] * w[0] + in[3 * i + 1] * w[1] + in[3 * i + 2] * w[2];
    });
}

using scorer = sluice::pipeline<sluice::inputs<weights, points>, sluice::outputs<scores>>;

scorer make_scorer(const sluice::options& options) {
    return sluice::make_pipeline()
        .width<points>(3)
        .copy_in<weights>()
        .copy_in<points>()
        .compute<reads<points, weights>, writes<scores>>(score)
        .copy_out<scores>()
        .build(options);
}

TEST(Manual, AFirstPipeline) {
    const std::vector<float> xyz{1, 2, 3, 4, 5, 6}, w{1, 10, 100};
    std::vector<float> result(2);
    scorer pipeline = make_scorer({.streams = 4});
    pipeline.run(from<points>(xyz), from<weights>(w), to<scores>(result));
    EXPECT_EQ(result, (std::vector<float>{321, 654}));

    const sluice::options best =
        pipeline.tune(from<points>(xyz), from<weights>(w), to<scores>(result));
    EXPECT_TRUE(make_scorer(best).options() == best);
}

TEST(Manual, AFeed) {
    const std::vector<float> xyz{1, 2, 3, 4, 5, 6}, w{1, 10, 100};
    std::vector<float> result;
    scorer pipeline = make_scorer({.chunk_items = 64});

    sluice::feed<float, float> feed = pipeline.start_feed<points, scores>(from<weights>(w));
    feed.push(xyz);
    feed.flush(); // Two points do not fill a chunk.
    feed.take([&](std::span<const float> chunk) { result.assign(chunk.begin(), chunk.end()); });
    feed.close();

    EXPECT_EQ(result, (std::vector<float>{321, 654}));
}

void scale_twice(const std::vector<float>& input, std::vector<float>& output) {
    sluice::transform(input, output, [] SLUICE_HOST_DEVICE(float x) { return 2 * x; });

    sluice::transformer<float> transform; // Keeps its streams, slots and threads.
    transform(output, output, [] SLUICE_HOST_DEVICE(float x) { return x + 1; });
}

TEST(Manual, OneLiners) {
    std::vector<float> output(2);
    scale_twice({1, 2}, output);
    EXPECT_EQ(output, (std::vector<float>{3, 5}));
}

float double_by_hand(std::size_t n) {
    sluice::stream a, b;
    sluice::pinned_buffer<float> host(n);
    sluice::device_buffer<float> device(n);
    sluice::fill(a, host, 21);
    sluice::copy(a, host, device);
    b.wait(a.record());
    float* p = device.data();
    sluice::for_each(b, n, [p] SLUICE_HOST_DEVICE(std::size_t i) { p[i] *= 2; });
    sluice::copy(b, device, host);
    b.sync();
    return host[n - 1];
}

TEST(Manual, Resources) { EXPECT_EQ(double_by_hand(100), 42); }

#if defined(SLUICE_HOST_BACKEND)
TEST(Manual, TestingWithoutAGpu) {
    const std::vector<float> xyz(300, 1), w{1, 2, 3};
    std::vector<float> result(100);
    const sluice::simulation simulation({.delay_seed = 7});
    scorer pipeline = make_scorer({.chunk_items = 10});

    simulation.fail_call(40);
    EXPECT_THROW(pipeline.run(from<points>(xyz), from<weights>(w), to<scores>(result)),
                 sluice::error);

    pipeline.run(from<points>(xyz), from<weights>(w), to<scores>(result));
    EXPECT_EQ(result, std::vector<float>(100, 6));
}
#endif

} // namespace manual_test
