// Runs that go on while their user does something else: run_async and the feed.

#include <support/pipelines.hpp>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

namespace live_test {

using namespace support;
using sluice::from, sluice::to;

template <class Range>
concept binds = requires(Range&& range) { from<source>(std::forward<Range>(range)); };
static_assert(binds<words&> && binds<std::span<word>> && !binds<words>);
static_assert(!binds<sluice::pinned_buffer<word>>);

void slow_mix(sluice::chunk c, in_span in, out_span out) {
    stall(c.stream, 500e-6);
    mix_body(c, in, out);
}

TEST(Async, StartsAfterAnEventAndGivesOneWithoutWaitingForTheGpu) {
    simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 100});
    sluice::pinned_buffer<word> in(2000), out(2000), copied(2000);
    const sluice::stream before, behind;
    sluice::fill(before, in, 1);
    before.sync();
    run(pipeline, in, out);

    gate held(before);
    enqueue_mix(before, {in.data(), in.size()}, {in.data(), in.size()});
    sluice::pending_run pending =
        pipeline.run_async(from<source>(in), to<result>(out), sluice::after(before.record()));
    behind.wait(pending.completion());
    EXPECT_FALSE(pending.ready());
    held.open();
    enqueue_mix(behind, {out.data(), out.size()}, {copied.data(), copied.size()});
    behind.sync();
    EXPECT_EQ(to_vector(copied), mixed(mixed(mixed(words(2000, 1)))));
    EXPECT_EQ(pending.wait().items, 2000U);
    EXPECT_TRUE(pending.ready());
}

TEST(Async, DroppingTheHandleWaitsEvenIfThePipelineIsGone) {
    collector sink;
    {
        const sluice::pending_run pending =
            simple(slow_mix)
                .build({.chunk_items = 100})
                .run_async(from<source>(dribble(noise(1000))), to<result>(sink));
    }
    EXPECT_EQ(sink.values, mixed(noise(1000)));
}

TEST(Async, CancellingStopsWithinTheChunksInFlight) {
    for (const memory kind : {memory::pinned, memory::pageable}) {
        const guarded in(kind, noise(10'000)), out(kind, 10'000);
        std::promise<void> reached, cancelled;
        bool first_run = true;
        simple_pipeline pipeline = simple([&](sluice::chunk c, in_span values, out_span results) {
                                       if (c.index == 10 && std::exchange(first_run, false)) {
                                           reached.set_value();
                                           cancelled.get_future().wait();
                                       }
                                       mix_body(c, values, results);
                                   }).build({.depth = 3, .chunk_items = 100});
        sluice::pending_run pending = pipeline.run_async(from<source>(in), to<result>(out));
        reached.get_future().wait();
        pending.cancel();
        cancelled.set_value();
        const sluice::run_report report = pending.wait();
        EXPECT_TRUE(report.cancelled);
        EXPECT_GE(report.chunks, 11U);
        EXPECT_LE(report.chunks, 13U);
        words expected = mixed(noise(report.items));
        expected.resize(10'000, 0xdeadbeef);
        EXPECT_EQ(out.values(), expected);

        EXPECT_FALSE(run(pipeline, in, out).cancelled);
        EXPECT_EQ(out.values(), mixed(noise(10'000)));
    }
}

TEST(Async, AnEndlessSourceCanBeCancelled) {
    std::atomic<std::size_t> drained = 0;
    simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 50});
    sluice::pending_run pending = pipeline.run_async(
        from<source>([](std::span<word> room) { return room.size(); }),
        to<result>([&](std::span<const word> chunk) { drained += chunk.size(); }));
    while (drained < 2000) std::this_thread::yield();
    pending.cancel();
    const sluice::run_report report = pending.wait();
    EXPECT_EQ(report.items, drained);
    EXPECT_TRUE(report.cancelled);
}

TEST(Progress, CountsOnlyCompleteItemsAndEndsOnce) {
    for (const memory kind : {memory::pinned, memory::pageable}) {
        const guarded in(kind, noise(1005)), out(kind, 1005);
        std::vector<sluice::progress> seen;
        simple_pipeline pipeline = simple(slow_mix).build({.depth = 2, .chunk_items = 100});
        run(pipeline, in, out, sluice::on_progress([&](const sluice::progress& now) {
                EXPECT_EQ(out.data()[now.items - 1], mix{}(in.data()[now.items - 1]));
                EXPECT_TRUE(seen.empty() ||
                            (now.items > seen.back().items && !seen.back().finished));
                EXPECT_EQ(now.total_items, 1005U);
                seen.push_back(now);
            }));
        EXPECT_GE(seen.size(), 5U);
        EXPECT_EQ(seen.back().items, 1005U);
        EXPECT_TRUE(seen.back().finished);
    }
}

TEST(Progress, AHandlerThatSubmitsMoreWorkIsServedOrRefusedAndNeverHangs) {
    words data = noise(100), other_data = noise(10);
    simple_pipeline pipeline = simple(mix_body).build(), other = simple(mix_body).build();
    std::promise<sluice::pending_run*> handle;
    sluice::pending_run pending = pipeline.run_async(
        from<source>(data), to<result>(data), sluice::on_progress([&](const sluice::progress&) {
            run(other, other_data, other_data);
            EXPECT_ERROR("running already", run(pipeline, data, data));
            EXPECT_ERROR("its own callbacks", handle.get_future().get()->wait());
        }));
    handle.set_value(&pending);
    pending.wait();
    EXPECT_EQ(other_data, mixed(noise(10)));
    EXPECT_EQ(data, mixed(noise(100)));
}

void add_neighbours(sluice::chunk c, in_span in, out_span out) {
    sluice::for_each(c.stream, out.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = in[i] + 3 * in[i + 5]; });
}

TEST(Feed, AnyPushesAndFlushesGiveOnePassInOrder) {
    for_trials(50, [](trial& t) {
        simple_pipeline pipeline = simple(add_neighbours).halo<source>(2, 3).build(t.options);
        auto feed = pipeline.start_feed<source, result>();
        collector sink;
        for (std::span<const word> left = t.input; !left.empty();) {
            const std::size_t taken =
                feed.try_push(left.first(std::min(left.size(), 1 + t.below(30))));
            left = left.subspan(taken);
            if (t.below(4) == 0) feed.flush();
            if (taken == 0)
                feed.take(sink);
            else
                feed.try_take(sink);
        }
        feed.close();
        while (feed.take(sink)) {
        }
        words expected(t.length);
        for (std::size_t i = 0; i < t.length; ++i)
            expected[i] =
                (i >= 2 ? t.input[i - 2] : 0) + (i + 3 < t.length ? 3 * t.input[i + 3] : 0);
        EXPECT_EQ(sink.values, expected);
        EXPECT_EQ(t.run(pipeline, t.length), expected);
    });
}

TEST(Feed, PushesBackUntilResultsAreTaken) {
    simple_pipeline pipeline = simple(mix_body).build({.depth = 2, .chunk_items = 10});
    auto feed = pipeline.start_feed<source, result>();
    const words in = noise(1000);
    std::size_t pushed = 0;
    for (int tries = 0; tries < 50; ++tries) {
        pushed += feed.try_push(std::span(in).subspan(pushed));
        sluice::detail::sleep_for(200e-6);
    }
    EXPECT_GE(pushed, 20U);
    EXPECT_LE(pushed, 40U);
    EXPECT_TRUE(
        feed.take([&](std::span<const word>) { EXPECT_ERROR("use try_push", feed.push(in)); }));
    EXPECT_ERROR("running already", pipeline.start_feed<source, result>().close());
}

TEST(Feed, AFlushedChunkComesBackAndAClosedFeedRefusesMore) {
    simple_pipeline pipeline = simple(mix_body).build();
    auto feed = pipeline.start_feed<source, result>();
    const words in = noise(3);
    collector sink;
    feed.push(in);
    EXPECT_FALSE(feed.try_take(sink));
    feed.flush();
    EXPECT_THROW(feed.take([](std::span<const word>) { throw std::logic_error("not now"); }),
                 std::logic_error);
    EXPECT_TRUE(feed.take(sink));
    EXPECT_EQ(sink.values, mixed(in));
    feed.close();
    EXPECT_FALSE(feed.take(sink));
    EXPECT_ERROR("closed", feed.push(in));
}

// Long enough for a thread that waits to give up spinning, and sleep until it is woken.
void let_others_fall_asleep() { sluice::detail::sleep_for(0.1); }

template <class Result>
bool ends(const std::future<Result>& call) {
    return call.wait_for(std::chrono::seconds(20)) == std::future_status::ready;
}

TEST(Feed, ClosingEndsAPushThatWaitsForRoomAndKeepsWhatItTook) {
    simple_pipeline pipeline = simple(mix_body).build({.depth = 2, .chunk_items = 10});
    auto feed = pipeline.start_feed<source, result>();
    const words in = noise(1000);
    const std::size_t first = feed.try_push(in);
    auto producer = std::async(std::launch::async, [&] {
        EXPECT_ERROR("closed", feed.push(std::span(in).subspan(first)));
    });
    let_others_fall_asleep();
    feed.close();
    EXPECT_TRUE(ends(producer));

    collector sink;
    while (feed.take(sink)) {
    }
    EXPECT_GE(sink.values.size(), first);
    EXPECT_EQ(sink.values, mixed(noise(sink.values.size())));
}

TEST(Feed, ClosingEndsATakeThatWaitsForInput) {
    simple_pipeline pipeline = simple(mix_body).build();
    auto feed = pipeline.start_feed<source, result>();
    auto consumer = std::async(std::launch::async, [&] { return feed.take(collector{}); });
    let_others_fall_asleep();
    feed.close();
    EXPECT_TRUE(ends(consumer));
    EXPECT_FALSE(consumer.get());
}

TEST(Feed, OneThreadPushesWhileAnotherTakesPastAHostStage) {
    for_trials(20, [](trial& t) {
        simple_pipeline pipeline =
            sluice::make_pipeline()
                .copy_in<source>()
                .compute_on_host<sluice::updates<source>>(
                    [](sluice::host_chunk, std::span<word> values) {
                        for (word& value : values) value = mix{}(value);
                    })
                .compute<sluice::reads<source>, sluice::writes<result>>(mix_body)
                .copy_out<result>()
                .build(t.options);
        auto feed = pipeline.start_feed<source, result>();
        std::thread producer([&] {
            feed.push(t.input);
            feed.close();
        });
        collector sink;
        while (feed.take(sink)) {
        }
        producer.join();
        EXPECT_EQ(sink.values, mixed(mixed(t.input)));
    });
}

} // namespace live_test
