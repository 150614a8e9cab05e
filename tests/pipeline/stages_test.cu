#include <support/pipelines.hpp>

#include <set>

namespace stages_test {

using namespace support;
using sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

struct second_source : sluice::buffer<word> {};
struct second_result : sluice::buffer<word> {};
struct table : sluice::constant<word> {};

void add(sluice::chunk c, in_span a, in_span b, out_span sum) {
    sluice::for_each(c.stream, a.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { sum[i] = a[i] + b[i]; });
}

void mix_in_place(sluice::chunk c, out_span values) { enqueue_mix(c.stream, values, values); }

TEST(Stages, ADiamondWithScratchAndTwoOfEachEnd) {
    for_trials(25, [](trial& t) {
        auto pipeline = sluice::make_pipeline()
                            .copy_in<source>()
                            .copy_in<second_source>()
                            .compute<reads<source>, writes<scratch>>(mix_body)
                            .compute<updates<second_source>>(mix_in_place)
                            .compute<reads<scratch, second_source>, writes<result>>(add)
                            .copy_out<second_source>()
                            .copy_out<result>()
                            .build(t.options);
        static_assert(std::is_same_v<decltype(pipeline),
                                     sluice::pipeline<sluice::inputs<source, second_source>,
                                                      sluice::outputs<second_source, result>>>);
        const guarded both(every_memory[t.below(5)], noise(t.length, 99));
        words expected = mixed(noise(t.length, 99));
        const words sums =
            t.run(pipeline, t.length, to<second_source>(both), from<second_source>(both));
        EXPECT_EQ(both.values(), expected);
        for (std::size_t i = 0; i < t.length; ++i) expected[i] += mix{}(t.input[i]);
        EXPECT_EQ(sums, expected);
    });
}

TEST(Stages, IndependentOnesGetLanesOfTheirOwnAndAChainSharesOne) {
    const sluice::plan_description described =
        sluice::make_pipeline()
            .copy_in<source>()
            .compute<reads<source>, writes<scratch>>(mix_body)
            .compute<reads<source>, writes<second_result>>(mix_body)
            .compute<reads<scratch>, writes<result>>(mix_body)
            .copy_out<result>()
            .copy_out<second_result>()
            .describe();
    const auto& steps = described.contents.schedule.steps;
    EXPECT_NE(steps[1].lane, steps[2].lane);
    EXPECT_EQ(steps[1].lane, steps[3].lane);
    EXPECT_EQ(described.contents.steps[3].name, "stage scratch -> result");
}

TEST(Stages, InPlaceIsRefusedWhereNothingOrdersTheCopies) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_in<second_source>()
                        .compute<reads<source>, writes<result>>(mix_body)
                        .copy_out<result>()
                        .copy_out<second_source>()
                        .build();
    words a(10), b(10), c(10);
    EXPECT_ERROR("nothing orders", pipeline.run(from<source>(a), from<second_source>(b),
                                                to<result>(b), to<second_source>(c)));
    EXPECT_ERROR("both are outputs", pipeline.run(from<source>(a), from<second_source>(b),
                                                  to<result>(c), to<second_source>(c)));
}

void look_up(sluice::chunk c, in_span in, in_span entries, out_span out) {
    sluice::for_each(c.stream, in.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        out[i] = entries[in[i] % entries.size()];
    });
}

TEST(Stages, AConstantIsLoadedForEachRunOrUsedWhereItIs) {
    for_trials(15, [](trial& t) {
        const word* seen = nullptr;
        auto pipeline = sluice::make_pipeline()
                            .copy_in<table>()
                            .copy_in<source>()
                            .compute<reads<source, table>, writes<result>>(
                                [&](sluice::chunk c, in_span in, in_span entries, out_span out) {
                                    seen = entries.data();
                                    look_up(c, in, entries, out);
                                })
                            .copy_out<result>()
                            .build(t.options);
        for (const memory kind : {memory::pinned, memory::device, memory::pageable}) {
            const words entries = noise(1 + t.below(5000), t.below(100));
            const guarded bound(kind, entries);
            words expected = t.input;
            for (word& value : expected) value = entries[value % entries.size()];
            EXPECT_EQ(t.run(pipeline, t.length, from<table>(bound)), expected);
            EXPECT_EQ(seen == bound.data(), kind == memory::device && t.length != 0);
        }
    });
}

struct handle {
    explicit handle(int* living) : count(living) { ++*count; }
    handle(const handle&) = delete;
    ~handle() { --*count; }

    int* count;
    int slot = -1;
};
struct handles : sluice::per_slot<handle> {};

TEST(Stages, EachSlotKeepsOneObjectForThePipelinesLife) {
    int living = 0;
    std::set<const handle*> seen;
    {
        auto pipeline = sluice::make_pipeline()
                            .create<handles>([&] { return handle(&living); })
                            .copy_in<source>()
                            .compute<sluice::uses<handles>, reads<source>>(
                                [&](sluice::chunk c, handle& own, in_span) {
                                    if (seen.insert(&own).second) own.slot = c.slot;
                                    EXPECT_EQ(own.slot, c.slot);
                                })
                            .build({.depth = 3, .chunk_items = 10});
        const words in(100);
        for (int again = 0; again < 2; ++again) pipeline.run(from<source>(in));
        EXPECT_EQ(living, 3);
    }
    EXPECT_EQ(seen.size(), 3U);
    EXPECT_EQ(living, 0);
}

void sum_rows(sluice::chunk c, in_span in, out_span out) {
    sluice::for_each(c.stream, out.size(), [=] SLUICE_HOST_DEVICE(std::size_t row) {
        out[row] = 0;
        for (std::size_t i = 7 * row; i < 7 * row + 7 && i < in.size(); ++i) out[row] += in[i];
    });
}

TEST(Stages, WidthsWithAShortLastItem) {
    for_trials(40, [](trial& t) {
        words expected((t.length + 6) / 7);
        for (std::size_t i = 0; i < t.length; ++i) expected[i / 7] += t.input[i];
        simple_pipeline rows =
            simple(sum_rows).width<source>(7, sluice::partial_last).build(t.options);
        EXPECT_EQ(t.run(rows, expected.size()), expected);

        simple_pipeline blocks = simple(mix_body)
                                     .width<source>(7, sluice::partial_last)
                                     .width<result>(7, sluice::partial_last)
                                     .build(t.options);
        EXPECT_EQ(t.run(blocks, t.length), mixed(t.input));
    });
}

TEST(Stages, OnlyThoseThatSaySoGetMappedMemory) {
    auto in = pinned_copy(noise(100));
    sluice::pinned_buffer<word> out(in.size());
    const word* seen = nullptr;
    const auto body = [&](sluice::chunk c, in_span values, out_span results) {
        seen = values.data();
        mix_body(c, values, results);
    };
    simple_pipeline silent = simple(body).build({.route = sluice::route::mapped});
    run(silent, in, out);
    EXPECT_NE(seen, in.data());
    EXPECT_EQ(silent.options().route, sluice::route::copies);

    simple_pipeline marked =
        simple(body, sluice::touches_once).build({.route = sluice::route::mapped});
    run(marked, in, out);
    EXPECT_EQ(seen, in.data());
    simple_pipeline shaken = simple(body, sluice::touches_once).build({.debug = {.shake_seed = 1}});
    run(shaken, in, out);
    EXPECT_NE(seen, in.data());
    run(marked, in, in);
    EXPECT_NE(seen, in.data());
    EXPECT_EQ(marked.options().route, sluice::route::copies);
}

template <class Chunk>
concept has_position = requires(Chunk c) { c.index; } || requires(Chunk c) { c.offset; };
static_assert(has_position<sluice::chunk> && !has_position<sluice::replay_chunk>);

TEST(Replay, CapturesOnceASlotAndFollowsNewDataAtNewAddresses) {
    int calls = 0;
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_in<second_source>()
                        .copy_in<table>()
                        .compute<reads<source, second_source, table>, writes<scratch, result>>(
                            [&](sluice::replay_chunk c, in_span a, in_span b, in_span entries,
                                out_span sum, out_span out) {
                                ++calls;
                                const sluice::chunk plain{c.stream,   0,      0,       c.items,
                                                          c.capacity, c.slot, c.device};
                                add(plain, a, b, sum);
                                look_up(plain, sum, entries, out);
                            },
                            sluice::replay)
                        .copy_out<result>()
                        .build({.depth = 3, .chunk_items = 50});
    const guarded first_table(memory::device, noise(64, 7)),
        second_table(memory::device, noise(64, 8));
    int round = 0;
    // Three captures and a short chunk; the short chunk alone; and all again for a moved constant.
    for (const int expected_calls : {4, 1, 4}) {
        const guarded& entries = ++round < 3 ? first_table : second_table;
        const guarded a(memory::pinned, noise(1010, round)),
            b(memory::pageable, noise(1010, round + 9));
        words out(1010), expected = a.values();
        const words added = b.values(), looked_up = entries.values();
        for (std::size_t i = 0; i < out.size(); ++i)
            expected[i] = looked_up[(expected[i] + added[i]) % 64];
        calls = 0;
        pipeline.run(from<source>(a), from<second_source>(b), from<table>(entries),
                     to<result>(out));
        EXPECT_EQ(calls, expected_calls);
        EXPECT_EQ(out, expected);
    }
}

TEST(Replay, AFailedCaptureIsOneErrorAndThePipelineRunsAgain) {
    int misdeed = 0;
    simple_pipeline pipeline = simple(
                                   [&](sluice::replay_chunk c, in_span in, out_span out) {
                                       enqueue_mix(c.stream, in, out);
                                       if (misdeed == 0) throw std::logic_error("mine");
                                       if (misdeed == 1) c.stream.sync();
                                   },
                                   sluice::replay, sluice::named{"captured"})
                                   .build({.chunk_items = 10});
    const words in = noise(100);
    words out(in.size());
    for (; misdeed < 2; ++misdeed) EXPECT_ERROR("in captured, chunk 0", run(pipeline, in, out));
    run(pipeline, in, out);
    EXPECT_EQ(out, mixed(in));
}

struct point {
    float x, y;
    char label;
};

struct sum_of {
    SLUICE_HOST_DEVICE double operator()(point p) const {
        return p.x + p.y + static_cast<float>(p.label);
    }
};

void double_all(std::vector<float>& values) {
    sluice::transform(values, values, [] SLUICE_HOST_DEVICE(float x) { return 2 * x; });
}

TEST(Transform, TakesStructsLambdasAndOneRangeTwice) {
    const std::vector<point> points(100'001, {1, 2, 3});
    std::vector<double> sums(points.size());
    EXPECT_EQ(sluice::transform(points, sums, sum_of{}).items, points.size());
    EXPECT_TRUE(sums == std::vector<double>(points.size(), 6));

    std::vector<float> values{1, 2, 3}, empty;
    double_all(values);
    double_all(empty);
    EXPECT_EQ(values, (std::vector<float>{2, 4, 6}));
}

struct plus {
    word amount;
    SLUICE_HOST_DEVICE word operator()(word x) const { return x + amount; }
};

TEST(Transform, ATransformerServesDifferentFunctionsAndSizes) {
    sluice::transformer<word> transform;
    words values = noise(3000), few{1, 2};
    transform(values, values, mix{});
    transform(few, few, plus{5});
    EXPECT_EQ(values, mixed(noise(3000)));
    EXPECT_EQ(few, (words{6, 7}));
}

struct total : sluice::state<word> {};

void count_and_mix(sluice::chunk c, out_span values, out_span count) {
    enqueue_mix(c.stream, values, values);
    sluice::for_each(c.stream, 1, [=] SLUICE_HOST_DEVICE(std::size_t) {
        count[0] += static_cast<word>(values.size());
    });
}

TEST(Tune, LeavesInPlaceDataAndStateAloneAndKeepsWhatItReturns) {
    const auto build = [](const sluice::options& options) {
        return sluice::make_pipeline()
            .copy_in<source>()
            .copy_in<total>()
            .compute<updates<source, total>>(count_and_mix)
            .copy_out<source>()
            .copy_out<total>()
            .build(options);
    };
    auto pipeline = build({});
    words data = noise(2000), count{5};
    const sluice::options best =
        pipeline.tune(from<source>(data), to<source>(data), from<total>(count), to<total>(count));
    EXPECT_EQ(data, noise(2000));
    EXPECT_EQ(count[0], 5U);
    EXPECT_TRUE(best.streams > 0 && best.depth > 0 && best.chunk_items > 0 && best.threads > 0);

    auto rebuilt = build(best);
    for (auto* each : {&pipeline, &rebuilt}) {
        each->run(from<source>(data), to<source>(data), from<total>(count), to<total>(count));
        EXPECT_TRUE(each->options() == best);
    }
    EXPECT_EQ(data, mixed(mixed(noise(2000))));
    EXPECT_EQ(count[0], 4005U);
    EXPECT_ERROR("source or sink", pipeline.tune(from<source>(dribble({})), to<source>(data),
                                                 from<total>(count), to<total>(count)));
}

TEST(Tune, ChangesOnlyWhatBuildLeftOpen) {
    const auto body = [](sluice::chunk c, in_span in, out_span out) {
        EXPECT_EQ(c.capacity, 500U);
        mix_body(c, in, out);
    };
    simple_pipeline pipeline =
        simple(body, sluice::touches_once).build({.depth = 3, .chunk_items = 500});
    const words in = noise(2000);
    words out(in.size());
    const sluice::options best = pipeline.tune(from<source>(in), to<result>(out));
    EXPECT_EQ(best.depth, 3);
    EXPECT_NE(best.route, sluice::route::automatic);
    EXPECT_EQ(out, mixed(in));
}

} // namespace stages_test
