#include <guest/program.hpp>

namespace capture_test {

using namespace support;
using namespace program;
using sluice::from, sluice::to;

/// Captures in global mode, as PyTorch does, and expects `action` not to disturb that.
template <class Action>
void beside_a_capture(Action action) {
    const sluice::stream captured;
    ASSERT_EQ(begin_global_capture(captured), 0);
    action();
    EXPECT_EQ(api::end_capture(captured, nullptr), 0);
}

TEST(Capture, APipelineIsBuiltAndRunBesideOne) {
    for (const memory kind : {memory::pageable, memory::pinned}) {
        const guarded data(kind, noise(2'000'000));
        const auto build_and_run = [&] {
            simple_pipeline pipeline =
                simple(replayed_mix, sluice::replay).build({.chunk_items = 200'000});
            pipeline.run_async(from<source>(data), to<result>(data)).wait();
            run(pipeline, data, data);
        };
        beside_a_capture([&] { on_new_thread(build_and_run); });
        EXPECT_EQ(data.values(), mixed(mixed(noise(2'000'000))));
    }
}

void use_resources() {
    const sluice::memory_pool pool;
    const sluice::stream stream;
    words pageable = noise(2000);
    const sluice::host_registration registered(pageable);
    sluice::pinned_buffer<word> pinned(pageable.size());
    sluice::device_buffer<word> plain(pageable.size()), ordered(stream, pageable.size(), pool);
    sluice::copy(stream, pageable, plain);
    sluice::copy(stream, plain, ordered);
    sluice::copy(stream, ordered, pinned);
    const sluice::event copied = stream.record();
    copied.sync();
    stream.sync();
    EXPECT_TRUE(copied.ready() && stream.ready());
    EXPECT_GT(pool.bytes_in_use(), 0U);
    EXPECT_EQ(to_vector(pinned), pageable);
}

TEST(Capture, ResourcesAreUsedBesideOneOnAnyThread) {
    beside_a_capture([] { on_new_thread(use_resources); });
    beside_a_capture([] { EXPECT_NO_THROW(use_resources()); });
}

TEST(Capture, ACallbacksOwnCallsOnAThreadOfSluicesDisturbNone) {
    const sluice::stream stream;
    simple_pipeline pipeline = simple(mix_body).build();
    const words data(10);
    beside_a_capture([&] {
        const auto sink = [&](std::span<const word>) {
            EXPECT_EQ(api::raw::sync_stream(stream), 0);
        };
        pipeline.run_async(from<source>(data), to<result>(sink)).wait();
    });
}

TEST(Capture, AnAllocationThatWouldNotReplayIsStillRefused) {
    const sluice::stream stream;
    EXPECT_ERROR("allocating device memory",
                 sluice::graph::capture(stream, [] { sluice::device_buffer<int>{10}; }));
}

TEST(Capture, AnOrderedBufferThatLivesInsideOneReplays) {
    const sluice::stream stream, side;
    auto values = pinned_copy(noise(100));
    const sluice::graph graph = sluice::graph::capture(stream, [&] {
        {
            sluice::device_buffer<word> temporary(stream, values.size());
            sluice::copy(stream, values, temporary);
            enqueue_mix(stream, temporary, temporary);
            side.wait(stream.record());
            sluice::copy(side, temporary, values);
        } // The free waits for `side`, and nothing else joins it.
    });
    for (int i = 0; i < 3; ++i) graph.launch(stream);
    stream.sync();
    EXPECT_EQ(to_vector(values), mixed(mixed(mixed(noise(100)))));
}

} // namespace capture_test
