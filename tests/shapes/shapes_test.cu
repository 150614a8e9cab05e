// For each shape, any length, chunk size, depth and stream count gives one unchunked pass.

#include <support/pipelines.hpp>

#include <numeric>

namespace shapes_test {

using namespace support;
using sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

struct window_sum {
    std::size_t width;

    void operator()(sluice::chunk c, in_span in, out_span out) const {
        enqueue(c.stream, in, out, width);
    }

    static void enqueue(sluice::stream_ref stream, in_span in, out_span out, std::size_t width) {
        sluice::for_each(stream, out.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
            out[i] = 0;
            for (std::size_t at = i; at <= i + in.size() - out.size(); at += width)
                out[i] = 31 * out[i] + in[at];
        });
    }
};

words expected_windows(const words& in, long width, long before, long after, sluice::edge ends) {
    words out(in.size());
    const long items = static_cast<long>(in.size()) / width;
    for (long i = 0; i < items * width; ++i) {
        for (long item = i / width - before; item <= i / width + after; ++item) {
            const long nearest = std::clamp(item, 0L, items - 1);
            out[i] = 31 * out[i] + (nearest == item || ends == sluice::edge::nearest
                                        ? in[nearest * width + i % width]
                                        : 0);
        }
    }
    return out;
}

TEST(Shapes, Halos) {
    for_trials(90, [](trial& t) {
        const std::size_t width = 1 + t.below(3), before = t.below(12), after = t.below(12);
        const auto ends = static_cast<sluice::edge>(t.below(2));
        t.input.resize(t.length / width * width);
        simple_pipeline pipeline = simple(window_sum{width})
                                       .width<source>(width)
                                       .width<result>(width)
                                       .halo<source>(before, after, ends)
                                       .build(t.options);
        EXPECT_EQ(t.run(pipeline, t.input.size()),
                  expected_windows(t.input, static_cast<long>(width), static_cast<long>(before),
                                   static_cast<long>(after), ends));
    });
}

TEST(Shapes, RowsWithAPitchAndAHalo) {
    for_trials(25, [](trial& t) {
        const std::size_t width = 1 + t.below(9), rows = t.length / width;
        const std::size_t in_pitch = width + t.below(4), out_pitch = width + t.below(4);
        t.input.resize(rows * width);
        // The padding after the last row is optional.
        const auto spread = [&](const words& packed, std::size_t pitch, std::size_t tail) {
            words padded(rows == 0 ? 0 : (rows - 1) * pitch + width + tail, 0xdeadbeef);
            for (std::size_t i = 0; i < packed.size(); ++i)
                padded[i / width * pitch + i % width] = packed[i];
            return padded;
        };
        const guarded in(every_memory[t.below(5)], spread(t.input, in_pitch, in_pitch - width));
        const guarded out(every_memory[t.below(5)], spread({}, out_pitch, 0));
        simple(window_sum{width})
            .width<source>(width)
            .width<result>(width)
            .halo<source>(1, 2, sluice::edge::nearest)
            .build(t.options)
            .run(from<source>(in, sluice::pitch{in_pitch}),
                 to<result>(out, sluice::pitch{out_pitch}));
        EXPECT_EQ(out.values(), spread(expected_windows(t.input, static_cast<long>(width), 1, 2,
                                                        sluice::edge::nearest),
                                       out_pitch, 0));
    });
}

TEST(Shapes, AHaloSpansThePiecesOfALargeStagedChunk) {
    const words in = noise(3 * 70'001);
    words out(in.size());
    simple_pipeline pipeline = simple(window_sum{3})
                                   .width<source>(3)
                                   .width<result>(3)
                                   .halo<source>(2, 2, sluice::edge::nearest)
                                   .build({.chunk_items = 40'000});
    run(pipeline, in, out);
    EXPECT_TRUE(out == expected_windows(in, 3, 2, 2, sluice::edge::nearest));
}

struct carry : sluice::state<word> {};

void scan(sluice::chunk c, in_span in, out_span out, out_span total) {
    sluice::for_each(c.stream, 1, [=] SLUICE_HOST_DEVICE(std::size_t) {
        for (std::size_t i = 0; i < in.size(); ++i) out[i] = total[0] += in[i];
    });
}

TEST(Shapes, AScanOnAStateGoesOnAcrossRuns) {
    for_trials(30, [](trial& t) {
        auto pipeline = sluice::make_pipeline()
                            .copy_in<carry>()
                            .copy_in<source>()
                            .compute<reads<source>, writes<result>, updates<carry>>(scan)
                            .copy_out<result>()
                            .copy_out<carry>()
                            .build(t.options);
        const guarded total(every_memory[t.below(5)], words{7});
        word sum = 7;
        for (int again = 0; again < 2; ++again) {
            words expected = t.input;
            for (word& value : expected) value = sum += value;
            EXPECT_EQ(t.run(pipeline, t.length, from<carry>(total), to<carry>(total)), expected);
            EXPECT_EQ(total.values(), words{sum});
        }
    });
}

struct everything;
struct scanned;

TEST(Shapes, AStateByHandStartsEachRunAtZero) {
    for_trials(15, [](trial& t) {
        auto pipeline = sluice::make_manual_pipeline()
                            .on<everything>()
                            .copy_in<source>()
                            .wait_previous<scanned>()
                            .compute<reads<source>, writes<result>, updates<carry>>(scan)
                            .record<scanned>()
                            .copy_out<result>()
                            .build(t.options);
        words expected(t.length);
        std::partial_sum(t.input.begin(), t.input.end(), expected.begin());
        for (int again = 0; again < 2; ++again) EXPECT_EQ(t.run(pipeline, t.length), expected);
    });
}

struct bins : sluice::partial<word> {};
struct least : sluice::partial<word> {};

void tally(sluice::chunk c, in_span in, out_span counts, out_span lowest) {
    sluice::for_each(c.stream, in.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        sluice::atomic_add(counts[in[i] % counts.size()], 1);
        for (std::size_t at = 0; i == 0 && at < in.size(); ++at)
            if (in[at] < lowest[0]) lowest[0] = in[at];
    });
}

TEST(Shapes, PartialsAreMergedWithTheirInputCountedOnce) {
    for_trials(25, [](trial& t) {
        auto pipeline =
            sluice::make_pipeline()
                .width<bins>(10)
                .copy_in<bins>()
                .copy_in<source>()
                .compute<reads<source>, updates<bins, least>>(tally)
                .copy_out<bins>(std::plus<>{})
                .copy_out<least>([](word a, word b) { return std::min(a, b); }, 0x7fffffff)
                .build(t.options);
        words counts(10, 100), expected = counts, lowest(1);
        word expected_lowest = 0x7fffffff;
        for (const word value : t.input) {
            ++expected[value % 10];
            expected_lowest = std::min(expected_lowest, value);
        }
        pipeline.run(from<source>(t.input), from<bins>(counts), to<bins>(counts),
                     to<least>(lowest));
        EXPECT_EQ(counts, expected);
        EXPECT_EQ(lowest[0], expected_lowest);
        for (const sluice::detail::step& each : pipeline.describe().contents.schedule.steps)
            EXPECT_TRUE(std::none_of(each.waits.begin(), each.waits.end(), [](auto wait) {
                return wait.of == sluice::detail::reach::previous_chunk;
            }));
    });
}

/// Appends each value as many times as its remainder by 3, in order.
void repeat(sluice::chunk c, in_span in, sluice::appender<word> out) {
    sluice::for_each(c.stream, 1, [=] SLUICE_HOST_DEVICE(std::size_t) {
        for (const word value : in)
            for (word& copy : out.claim(value % 3)) copy = value;
    });
}

words repeated(const words& in) {
    words out;
    for (const word value : in) out.insert(out.end(), value % 3, value);
    return out;
}

auto repeating() {
    return sluice::make_pipeline()
        .copy_in<source>()
        .compute<reads<source>, sluice::appends<result>>(repeat);
}

void mix_on_host(sluice::host_chunk, std::span<word> values) {
    for (word& value : values) value = mix{}(value);
}

TEST(Shapes, VariableOutputIsPackedInChunkOrder) {
    for_trials(50, [](trial& t) {
        const words expected = repeated(t.input);
        simple_pipeline plain = repeating().width<result>(2).copy_out<result>().build(t.options);
        EXPECT_EQ(t.run(plain, expected.size() + t.below(3)), expected);
        simple_pipeline then_host = repeating()
                                        .width<result>(2)
                                        .compute_on_host<updates<result>>(mix_on_host)
                                        .copy_out<result>()
                                        .build(t.options);
        EXPECT_EQ(t.run(then_host, expected.size()), mixed(expected));
    });
}

TEST(Shapes, OverflowOfAChunkOrOfTheOutputThrows) {
    const words twos(100, 2);
    const guarded out(memory::pinned, 199);
    simple_pipeline tight = repeating().at_most<result>(19).copy_out<result>().build(
        {.chunk_items = 10, .debug = {.shake_seed = 1}});
    EXPECT_ERROR("append: a chunk appended 20 elements to 'result', which has room for 19",
                 run(tight, twos, out));
    simple_pipeline roomy =
        repeating().at_most<result>(20).copy_out<result>().build({.chunk_items = 10});
    EXPECT_ERROR("overflows its range of 199 elements", run(roomy, twos, out));
    EXPECT_EQ(out.values().back(), 0xdeadbeef);
}

/// Gives each element its position in its record. A record ends with 0.
void positions(sluice::chunk c, in_span in, out_span out) {
    sluice::for_each(c.stream, 1, [=] SLUICE_HOST_DEVICE(std::size_t) {
        for (std::size_t i = 0; i < in.size(); ++i)
            out[i] = i == 0 || in[i - 1] == 0 ? 0 : out[i - 1] + 1;
    });
}

TEST(Shapes, RecordsAreNeverSplit) {
    for_trials(60, [](trial& t) {
        const std::size_t longest = t.options.chunk_items == 0 ? 30 : t.options.chunk_items;
        words expected(t.length);
        for (std::size_t i = 0, left = 0, position = 0; i < t.length; ++i) {
            if (left == 0) left = 1 + t.below(longest), position = 0;
            t.input[i] = --left == 0 ? 0 : 1;
            expected[i] = static_cast<word>(position++);
        }
        t.host_only = true;
        simple_pipeline pipeline =
            simple(positions).cut<source>(sluice::after_each(word{0})).build(t.options);
        EXPECT_EQ(t.run(pipeline, t.length), expected);
    });
}

TEST(Shapes, ARecordLongerThanAChunkNamesItsOffset) {
    simple_pipeline pipeline =
        simple(positions).cut<source>(sluice::after_each(word{0})).build({.chunk_items = 4});
    const words too_long{1, 0, 0, 1, 1, 1, 1, 0}, just_fits{1, 0, 0, 1, 1, 1, 1};
    words out(too_long.size());
    EXPECT_ERROR("'source' at offset 3 is longer than a chunk of 4", run(pipeline, too_long, out));
    EXPECT_ERROR("'source' at offset 3 is longer than a chunk of 4",
                 run(pipeline, dribble(too_long), out));
    EXPECT_EQ(run(pipeline, dribble(just_fits), out).items, 7U);
}

TEST(Shapes, HostStagesBeforeBetweenAndAfter) {
    for_trials(40, [](trial& t) {
        simple_pipeline pipeline = sluice::make_pipeline()
                                       .copy_in<source>()
                                       .compute_on_host<updates<source>>(mix_on_host)
                                       .compute<reads<source>, writes<scratch>>(mix_body)
                                       .compute_on_host<updates<scratch>>(mix_on_host)
                                       .compute<reads<scratch>, writes<result>>(mix_body)
                                       .compute_on_host<updates<result>>(mix_on_host)
                                       .copy_out<result>()
                                       .build(t.options);
        EXPECT_EQ(t.run(pipeline, t.length), mixed(mixed(mixed(mixed(mixed(t.input))))));
    });
}

TEST(Shapes, AHostStageAddsNoStreamForItsCopies) {
    simple_pipeline pipeline = sluice::make_pipeline()
                                   .copy_in<source>()
                                   .compute<reads<source>, writes<scratch>>(mix_body)
                                   .compute_on_host<updates<scratch>>(mix_on_host)
                                   .compute<reads<scratch>, writes<result>>(mix_body)
                                   .copy_out<result>()
                                   .build();
    EXPECT_EQ(pipeline.options().streams, 6); // One each way, and two for each lane of kernels.
}

struct gpu;
struct cpu;
struct on_gpu;
struct on_cpu;
struct stored;
struct chunks_seen : sluice::state<word> {};

void count_chunk(sluice::chunk c, in_span in, out_span out, out_span seen) {
    mix_body(c, in, out);
    sluice::for_each(c.stream, 1, [=] SLUICE_HOST_DEVICE(std::size_t) { ++seen[0]; });
}

TEST(Shapes, AStatePassesBetweenADeviceLaneAndAHostLane) {
    for_trials(25, [](trial& t) {
        auto pipeline =
            sluice::make_manual_pipeline()
                .on<gpu>()
                .copy_in<source>()
                .wait_previous<on_cpu>()
                .wait_reuse<stored>()
                .compute<reads<source>, writes<result>, updates<chunks_seen>>(count_chunk)
                .record<on_gpu>()
                .on<cpu>()
                .wait<on_gpu>()
                .compute_on_host<updates<chunks_seen>>(
                    [](sluice::host_chunk c, std::span<word> seen) {
                        EXPECT_EQ(seen[0]++, 2 * c.index + 1);
                    })
                .record<on_cpu>()
                .copy_out<result>()
                .record<stored>()
                .copy_out<chunks_seen>()
                .build(t.options);
        words seen(1);
        EXPECT_EQ(t.run(pipeline, t.length, to<chunks_seen>(seen)), mixed(t.input));
        const std::size_t chunk = pipeline.options().chunk_items;
        EXPECT_EQ(seen[0], 2 * ((t.length + chunk - 1) / chunk));
    });
}

struct other_source : sluice::buffer<word> {};

TEST(Shapes, SourcesAndRangesMustEndTogether) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_in<other_source>()
                        .copy_out<other_source>()
                        .build({.chunk_items = 8});
    const auto attempt = [&](auto&& other) {
        collector sink;
        pipeline.run(from<source>(dribble(words(20))), from<other_source>(other),
                     to<other_source>(sink));
        return sink.values;
    };
    EXPECT_EQ(attempt(dribble(noise(20))), noise(20));
    EXPECT_ERROR("'source' has 20 items and the input 'other_source' has more",
                 attempt(dribble(noise(21))));
    EXPECT_ERROR("'other_source' has 19 items and the input 'source' has more", attempt(noise(19)));
    EXPECT_ERROR("'source' has 20 items and the input 'other_source' has 21", attempt(noise(21)));
    EXPECT_ERROR("wrote 9 elements into room for 8",
                 attempt([](std::span<word> room) { return room.size() + 1; }));
}

TEST(Schedule, RepeatsTheUsersStepsOnTheUsersStreams) {
    for_trials(10, [](trial& t) {
        const int depth = 1 + static_cast<int>(t.below(3));
        const std::size_t turns = t.length / 4;
        const sluice::stream copies, kernels;
        const auto in = pinned_copy(t.input);
        sluice::pinned_buffer<word> out(4 * turns);
        sluice::device_buffer<word> slots(4 * static_cast<std::size_t>(depth));
        const auto slot = [&](sluice::turn now) {
            return slots.span().subspan(4 * static_cast<std::size_t>(now.slot), 4);
        };
        sluice::schedule schedule =
            sluice::make_schedule()
                .on<cpu>(copies)
                .wait_reuse<on_gpu>()
                .step<writes<source>>([&](sluice::turn now) {
                    EXPECT_EQ(now.stream.get(), copies.get());
                    sluice::copy(now.stream, in.span().subspan(4 * now.index, 4), slot(now));
                })
                .record<on_cpu>()
                .on<gpu>(kernels)
                .wait<on_cpu>()
                .step<reads<source>>([&](sluice::turn now) {
                    EXPECT_EQ(now.stream.get(), kernels.get());
                    enqueue_mix(now.stream, slot(now), {out.data() + 4 * now.index, 4});
                })
                .record<on_gpu>()
                .build({.depth = depth, .debug = t.options.debug});
        EXPECT_EQ(schedule.run(turns).chunks, turns);
        t.input.resize(4 * turns);
        EXPECT_EQ(to_vector(out), mixed(t.input));
    });
}

} // namespace shapes_test
