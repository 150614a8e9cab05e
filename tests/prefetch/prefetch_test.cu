#include <sluice/trace.hpp>
#include <support/pipelines.hpp>

#include <deque>
#include <numeric>
#include <thread>

namespace {

using namespace support;
using sluice::from;
using sluice::to;

using batch = sluice::prefetched_batch<result>;

/// The user's work: it copies a batch to where it belongs in `all`, on the user's stream.
void keep(sluice::stream_ref on, const batch& taken, word* all) {
    const out_span values = taken.get<result>();
    sluice::for_each(on, values.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { all[i] = values[i]; });
}

words repeated(const words& values, std::size_t times) {
    words all;
    for (std::size_t i = 0; i < times; ++i) all.insert(all.end(), values.begin(), values.end());
    return all;
}

TEST(Prefetch, ConsumersThatAreSlowChangeStreamsOrHoldBatchesGetEveryChunk) {
    for_trials(120, [](trial& t) {
        const std::size_t passes = t.below(4);
        const bool is_sourced = passes == 1 && t.below(2) == 0;
        const bool is_slow = t.below(4) == 0;
        const guarded in(every_memory[t.below(5)], t.input);
        const guarded all(memory::device, passes * t.length);
        const sluice::stream streams[2];
        simple_pipeline pipeline = simple(mix_body).build(t.options);
        {
            auto batches =
                is_sourced
                    ? pipeline.start_prefetch<result>(from<source>(dribble(t.input)))
                    : pipeline.start_prefetch<result>(from<source>(in), sluice::passes(passes));
            const std::size_t most_held = 1 + t.below(std::max(t.options.depth, 1));
            std::vector<batch> held;
            for (std::size_t done = 0, index = 0;; ++index) {
                if (held.size() == most_held)
                    for (; !held.empty(); held.pop_back())
                        std::swap(held[t.below(held.size())], held.back());
                const sluice::stream& on = streams[t.below(2)];
                batch next = batches.next(on);
                if (!next) break;
                if (done % t.length == 0) index = 0;
                EXPECT_EQ(next.index(), index);
                EXPECT_EQ(next.pass(), done / t.length);
                if (is_slow) stall(on, 200e-6);
                ASSERT_LE(done + next.items(), all.size());
                keep(on, next, all.data() + done);
                done += next.items();
                held.push_back(std::move(next));
            }
        }
        for (const sluice::stream& each : streams) each.sync();
        EXPECT_EQ(all.values(), repeated(mixed(t.input), passes));
    });
}

TEST(Prefetch, LeavingEarlyFreesThePipelineAndABatchOutlivesTheRun) {
    for_trials(30, [](trial& t) {
        const words in = noise(400);
        const guarded kept(memory::device, 10);
        const sluice::stream stream;
        t.options.chunk_items = 10;
        simple_pipeline pipeline = simple(mix_body).build(t.options);
        const std::size_t last = t.below(50);
        batch taken;
        {
            auto batches = pipeline.start_prefetch<result>(from<source>(in), sluice::endless);
            for (std::size_t i = 0; i <= last; ++i) {
                taken = {};
                taken = batches.next(stream);
            }
        }
        words out(in.size());
        EXPECT_ERROR("run", run(pipeline, in, out));
        stall(stream, 1e-3);
        keep(stream, taken, kept.data());
        taken = {};
        const words other = noise(400, 2);
        run(pipeline, other, out);
        stream.sync();
        EXPECT_EQ(out, mixed(other));
        EXPECT_EQ(kept.values(), mixed({&in[last % 40 * 10], &in[last % 40 * 10] + 10}));
    });
}

TEST(Prefetch, NextThrowsWhileABatchHoldsItsSlotAndThenGoesOn) {
    const words in = noise(40);
    const sluice::stream stream;
    simple_pipeline pipeline = simple(mix_body).build({.depth = 2, .chunk_items = 10});
    auto batches = pipeline.start_prefetch<result>(from<source>(in));
    batch first = batches.next(stream);
    const batch second = batches.next(stream);
    EXPECT_ERROR("still alive", (void)batches.next(stream));
    first = {};
    EXPECT_EQ(batches.next(stream).index(), 2U);
    EXPECT_ERROR("no batch", (void)first.get<result>());
}

struct label : sluice::buffer<word> {};

TEST(Prefetch, ItLendsSeveralUnequalPiecesAndBindsOtherOutputs) {
    const std::vector<words> layers{noise(30, 1), {}, noise(70000, 2), noise(5, 3)};
    const std::vector<words> labels{noise(1, 4), noise(2, 5), {}, noise(9, 6)};
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_in<label>()
                        .compute<sluice::reads<source>, sluice::writes<result>>(mix_body)
                        .copy_out<source>()
                        .copy_out<label>()
                        .copy_out<result>()
                        .build();
    const sluice::stream stream;
    collector sink;
    sluice::trace trace;
    auto batches = pipeline.start_prefetch<label, source>(
        from<source>(sluice::each(layers)), from<label>(sluice::each(labels)), to<result>(sink),
        sluice::passes(2), sluice::traced(trace));
    words all;
    while (const auto next = batches.next(stream)) {
        words layer(next.get<source>().size());
        words own(next.get<label>().size());
        sluice::copy(stream, next.get<source>(), layer);
        sluice::copy(stream, next.get<label>(), own);
        stream.sync();
        EXPECT_TRUE(layer == layers.at(next.index()));
        EXPECT_EQ(own, labels.at(next.index()));
        all.insert(all.end(), layer.begin(), layer.end());
    }
    EXPECT_EQ(all.size(), 2 * 70035U);
    EXPECT_TRUE(sink.values == mixed(all));
    EXPECT_EQ(trace.report().chunks, 8U);
}

TEST(Prefetch, AFailureInAnyCallbackComesFromNextAfterGoodChunksOnly) {
    enum place { in_source, in_host_stage, in_body, in_sink, in_listener, places };
    for_trials(40, [](trial& t) {
        const auto failing = static_cast<place>(t.below(places));
        std::atomic<int> calls_left = static_cast<int>(t.below(4));
        const auto call = [&](place here) {
            if (here == failing && calls_left-- == 0) throw std::runtime_error("planted");
        };
        t.options.chunk_items = 8;
        auto pipeline =
            sluice::make_pipeline()
                .copy_in<source>()
                .compute_on_host<sluice::reads<source>>(
                    [&](sluice::host_chunk, std::span<const word>) { call(in_host_stage); })

                .compute<sluice::reads<source>, sluice::writes<result>>(
                    [&](sluice::chunk c, in_span in, out_span out) {
                        call(in_body);
                        enqueue_mix(c.stream, in, out);
                    })
                .copy_out<result>()
                .copy_out<source>()
                .build(t.options);
        const words in = noise(800);
        dribble reader(in);
        const guarded all(memory::device, in.size());
        const sluice::stream stream;
        auto batches = pipeline.start_prefetch<result>(
            from<source>([&](std::span<word> room) { return call(in_source), reader(room); }),
            to<source>([&](std::span<const word>) { call(in_sink); }),
            sluice::on_progress([&](const sluice::progress&) { call(in_listener); }));
        std::size_t done = 0;
        EXPECT_ERROR(
            "planted", while (const batch next = batches.next(stream)) {
                keep(stream, next, all.data() + done);
                done += next.items();
            });
        EXPECT_ERROR("planted", (void)batches.next(stream));
        stream.sync();
        words expected = mixed({in.data(), in.data() + done});
        expected.resize(in.size(), 0xdeadbeef);
        EXPECT_EQ(all.values(), expected);
    });
}

TEST(Prefetch, ShakingSpoilsASlotThatWasGivenBack) {
    const words in = noise(16);
    const sluice::stream stream;
    simple_pipeline pipeline =
        simple(mix_body).build({.chunk_items = 16, .debug = {.shake_seed = 3}});
    auto batches = pipeline.start_prefetch<result>(from<source>(in));
    words early(16);
    words late(16);
    batch only = batches.next(stream);
    const out_span kept = only.get<result>();
    sluice::copy(stream, kept, early);
    only = {};
    sluice::copy(stream, kept, late);
    stream.sync();
    EXPECT_EQ(early, mixed(in));
    EXPECT_NE(late, early);
}

TEST(Prefetch, LargeBatchesArriveWholeInAtMostFourSlots) {
    constexpr std::size_t row = 1 << 20;
    const words rows = noise(2 * row);
    const std::vector<int> order{1, 0, 0, 1, 0};
    const sluice::stream stream;
    simple_pipeline pipeline =
        sluice::make_pipeline()
            .copy_in<source>()
            .width<source>(row)
            .compute<sluice::reads<source>, sluice::writes<result>>(
                [](sluice::chunk c, in_span in, out_span out) { sluice::copy(c.stream, in, out); })
            .copy_out<result>()
            .width<result>(row)
            .build({.chunk_items = 4});
    auto batches = pipeline.start_prefetch<result>(from<source>(sluice::indexed(rows, order, row)),
                                                   sluice::passes(3));
    words arrived(row);
    std::size_t done = 0;
    while (const batch next = batches.next(stream))
        for (std::size_t i = 0; i < next.items(); ++i) {
            sluice::copy(stream, next.get<result>().subspan(i * row, row), arrived);
            stream.sync();
            EXPECT_TRUE(std::equal(arrived.begin(), arrived.end(), &rows[order[done++ % 5] * row]));
        }
    EXPECT_EQ(done, 15U);
    EXPECT_LE(pipeline.options().depth, 4);
}

} // namespace
