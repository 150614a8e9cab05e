// Runs that several threads issue in turn.

#include <guest/program.hpp>

namespace handover_test {

using namespace support;
using namespace program;
using sluice::from, sluice::to;

struct total : sluice::state<word> {};

/// The first chunk is late, so the second overtakes it on any other stream.
void add_up(sluice::chunk c, in_span in, out_span out, out_span sum) {
    stall(c.stream, c.index == 0 ? 0.05 : 0);
    sluice::for_each(c.stream, 1,
                     [=] SLUICE_HOST_DEVICE(std::size_t) { out[0] = sum[0] += in[0]; });
}

/// The running sum of three ones, each pushed by a thread of its own.
words feed_from_three_threads(sluice::stream_ref lent) {
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<source>()
            .width<total>(1)
            .compute<sluice::reads<source>, sluice::writes<result>, sluice::updates<total>>(add_up)
            .copy_out<result>()
            .use_streams({lent})
            .build({.depth = 4, .chunk_items = 1});
    auto feed = pipeline.start_feed<source, result>();
    const words one{1};
    for (int i = 0; i < 3; ++i) on_new_thread([&] { feed.push(one); });
    feed.close();
    collector sums;
    while (feed.take([&](std::span<const word> chunk) { sums(chunk); })) {
    }
    return sums.values;
}

TEST(Handover, AFeedOnThePerThreadStreamIsExact) {
    EXPECT_EQ(feed_from_three_threads(per_thread_stream()), (words{1, 2, 3}));
}

#if !defined(SLUICE_HIP_BACKEND)
void feed_in_an_own_context() {
    make_own_context();
    EXPECT_EQ(feed_from_three_threads(sluice::stream()), (words{1, 2, 3}));
    EXPECT_FALSE(has_primary_context());
}

TEST(Handover, AFeedKeepsToItsContextOnEveryThread) { EXPECT_ALONE(feed_in_an_own_context); }
#endif

TEST(Handover, ABackgroundRunStartsBehindItsCallersPerThreadStream) {
    simple_pipeline pipeline = simple(mix_body).use_streams({per_thread_stream()}).build();
    auto data = pinned_copy(noise(100));
    const out_span mapped(data.data(), data.size());
    run(pipeline, data, data);
    stall(per_thread_stream(), 0.05);
    enqueue_mix(per_thread_stream(), mapped, mapped);
    pipeline.run_async(from<source>(data), to<result>(data)).wait();
    EXPECT_EQ(to_vector(data), mixed(mixed(mixed(noise(100)))));
    per_thread_stream().sync();
}

} // namespace handover_test
