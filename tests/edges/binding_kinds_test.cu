// The kind of a binding changes nothing but the speed.

#include <support/files.hpp>
#include <support/pipelines.hpp>

#include <functional>

namespace binding_kinds_test {

using namespace support;
using sluice::appends, sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

struct second : sluice::buffer<word> {};
struct packed : sluice::buffer<word> {};
struct gain : sluice::constant<word> {};
struct total : sluice::state<word> {};
struct count : sluice::partial<word> {};

using any_pipeline = sluice::pipeline<sluice::inputs<gain, total, source, second>,
                                      sluice::outputs<result, second, packed, total, count>>;

constexpr word delimiter = 1 << 30;
enum class fault { absent, broken_item, second_shorter, second_longer, long_record };
enum class shape { plain, host_stage_first, used_before_copy_in };

/// One seeded pipeline and its data.
struct drawn_case {
    shape steps;
    fault flaw;
    sluice::options options;
    bool is_cut, may_be_short;
    std::size_t width, before, after, shift;
    sluice::edge ends;
    words first, other;

    explicit drawn_case(unsigned seed) {
        std::mt19937 random(seed);
        const auto below = [&](std::size_t limit) { return random() % limit; };
        // In bytes: a streaming copy, a staged part, a staging thread, a seekable file, a chunk,
        // and a run that leaves the caches.
        constexpr std::size_t thresholds[] = {1 << 10, 128 << 10, 256 << 10,
                                              1 << 20, 4 << 20,   8 << 20};
        const bool is_large = seed <= 3 * std::size(thresholds);
        steps = static_cast<shape>(below(3));
        flaw = below(3) == 0 ? static_cast<fault>(below(5)) : fault::absent;
        is_cut = flaw == fault::long_record || (flaw != fault::broken_item && below(4) == 0);
        width = is_cut || is_large ? 1 : 1 + below(4);
        if (flaw == fault::broken_item) width = 2 + below(3);
        may_be_short = flaw != fault::broken_item && below(2) == 0;
        before = below(2) * below(9);
        after = below(2) * below(9);
        shift = below((before + after) * width + 1);
        ends = below(2) == 0 ? sluice::edge::zero : sluice::edge::nearest;
        options = {.depth = static_cast<int>(below(4)),
                   .chunk_items = is_large && flaw != fault::long_record ? 0 : 4 + below(12),
                   .threads = 2};
        const std::size_t chunk = options.chunk_items;

        std::size_t length =
            is_large && chunk != 0 ? 100
            : is_large             ? thresholds[(seed - 1) / 3] / sizeof(word) + seed % 3 - 1
                       : (below(2) == 0 ? below(5) * chunk + below(3) : below(70)) * width;
        if (flaw == fault::broken_item) length = length / width * width + 1;
        if (may_be_short && length != 0) length -= below(width);
        if (flaw == fault::long_record || flaw == fault::second_shorter)
            length += 2 * chunk * width;
        first = noise(length, seed);
        const std::size_t longest = chunk == 0 ? 5000 : chunk;
        for (std::size_t at = below(longest); is_cut && at < length; at += 1 + below(longest))
            first[at] = delimiter;
        if (flaw == fault::long_record) std::fill_n(first.begin() + 2, chunk + 1, 0);
        const std::size_t items = (length + width - 1) / width;
        other = noise(flaw == fault::second_shorter  ? items - 1 - below(2)
                      : flaw == fault::second_longer ? items + 1 + below(20)
                                                     : items,
                      seed + 1);
    }

    /// The first input with its halo, from `shift` on.
    words shifted() const {
        words padded(before * width + first.size() + after * width);
        std::copy(first.begin(), first.end(),
                  padded.begin() + static_cast<std::ptrdiff_t>(before * width));
        for (std::size_t i = 0; ends == sluice::edge::nearest && i < before * width; ++i)
            padded[i] = i % width < first.size() ? first[i % width] : 0;
        for (std::size_t i = first.size();
             ends == sluice::edge::nearest && i < first.size() + after * width; ++i)
            padded[before * width + i] = i >= width ? padded[before * width + i - width] : 0;
        return {padded.data() + shift, padded.data() + shift + first.size()};
    }
};

struct tally {
    in_span factor;
    out_span sum, items;
    sluice::appender<word> out;
    word chunk_items;

    SLUICE_HOST_DEVICE void operator()(std::size_t) const {
        sum[0] += factor[0] * chunk_items;
        items[0] += chunk_items;
        *out.count() = chunk_items;
    }
};

template <class Builder>
any_pipeline finish(Builder builder, const drawn_case& drawn) {
    const auto body = [shift = drawn.shift](sluice::chunk c, in_span in, in_span others,
                                            in_span factor, out_span out, out_span sum,
                                            out_span items, sluice::appender<word> kept) {
        sluice::copy(c.stream, in.subspan(shift, out.size()), out);
        sluice::copy(c.stream, others, out_span(kept.data(), others.size()));
        sluice::for_each(c.stream, 1, tally{factor, sum, items, kept, static_cast<word>(c.items)});
    };
    std::function<std::size_t(std::span<const word>)> cut;
    if (drawn.is_cut) cut = sluice::after_each(delimiter);
    auto rest = std::move(builder)
                    .template compute<reads<source, second, gain>, writes<result>,
                                      updates<total, count>, appends<packed>>(body)
                    .template copy_out<result>()
                    .template copy_out<second>()
                    .template copy_out<packed>()
                    .template copy_out<total>()
                    .template copy_out<count>(std::plus<>())
                    .template halo<source>(drawn.before, drawn.after, drawn.ends)
                    .template cut<source>(cut);
    return (drawn.may_be_short ? std::move(rest)
                                     .template width<source>(drawn.width, sluice::partial_last)
                                     .template width<result>(drawn.width, sluice::partial_last)
                               : std::move(rest)
                                     .template width<source>(drawn.width)
                                     .template width<result>(drawn.width))
        .build(drawn.options);
}

any_pipeline build(const drawn_case& drawn) {
    auto start = sluice::make_pipeline().copy_in<gain>().copy_in<total>();
    if (drawn.steps == shape::plain)
        return finish(std::move(start).copy_in<source>().copy_in<second>(), drawn);
    if (drawn.steps == shape::host_stage_first)
        return finish(std::move(start)
                          .copy_in<source>()
                          .copy_in<second>()
                          .compute_on_host<reads<source>, updates<second>>(
                              [](sluice::host_chunk, std::span<const word>, std::span<word>) {}),
                      drawn);
    return finish(std::move(start)
                      .compute_on_host<writes<source, second>>(
                          [](sluice::host_chunk, std::span<word> a, std::span<word> b) {
                              std::memset(a.data(), 7, a.size_bytes());
                              std::memset(b.data(), 7, b.size_bytes());
                          })
                      .copy_in<source>()
                      .copy_in<second>(),
                  drawn);
}

constexpr std::size_t as_file = std::size(every_memory), as_callable = as_file + 1,
                      kinds = as_file + 2;

/// Values that are bound in one of the `kinds` ways.
class end_of_run {
public:
    end_of_run(std::size_t kind, const words& values) : kind_(kind) {
        if (kind < as_file) range_.emplace(every_memory[kind], values);
        if (kind == as_file) file_.emplace(values);
        if (kind == as_callable) given_ = values;
    }

    template <class Tag>
    auto input() {
        if (range_) return from<Tag>(*range_);
        if (file_) return from<Tag>(sluice::file_source(file_->path()));
        if (given_.size() < 1000) return from<Tag>(dribble(given_));
        return from<Tag>([rest = std::span(given_)](std::span<word> room) mutable {
            const std::size_t taken = std::min(room.size(), rest.size());
            std::copy_n(rest.begin(), taken, room.begin());
            rest = rest.subspan(taken);
            return taken;
        });
    }

    template <class Tag>
    auto output() {
        if (range_) return to<Tag>(*range_);
        return file_ ? to<Tag>(sluice::file_sink(file_->path())) : to<Tag>(sink_);
    }

    words values() const {
        return kind_ < as_file ? range_->values() : file_ ? file_->values<word>() : sink_.values;
    }

private:
    std::size_t kind_;
    std::optional<guarded> range_;
    std::optional<temporary_file> file_;
    words given_;
    collector sink_;
};

TEST(BindingKinds, GiveTheSameBitsOrTheSameError) {
    constexpr const char* messages[] = {
        "nothing was thrown", "the last item of 'source' is broken: it has 4 of",
        "bind equal numbers", "bind equal numbers", "is longer than a chunk"};
    for (unsigned seed = 1; seed <= 120 && !HasFailure(); ++seed) {
        const drawn_case drawn(seed);
        any_pipeline pipeline = build(drawn);
        const words expected = drawn.shifted();
        const auto items = static_cast<word>(drawn.other.size());
        std::mt19937 random(seed);
        // The largest are bound in three ways each, and so in all ways around each threshold.
        for (std::size_t kind = drawn.first.size() > 500'000 ? seed % 3 : 0; kind < kinds;
             kind += drawn.first.size() > 500'000 ? 3 : 1) {
            SCOPED_TRACE(testing::Message() << "seed " << seed << ", kind " << kind);
            const auto any_memory = [&] { return every_memory[random() % as_file]; };
            end_of_run first(kind, drawn.first), other(random() % kinds, drawn.other);
            const std::size_t due = (drawn.first.size() + drawn.width - 1) / drawn.width;
            end_of_run out(random() % kinds, words(drawn.first.size())),
                other_out(random() % kinds, words(due)), kept(random() % kinds, words(due));
            const guarded factor(any_memory(), words{3}), sum(any_memory(), words{5}),
                counted(any_memory(), 1);
            EXPECT_ERROR(messages[static_cast<int>(drawn.flaw)],
                         pipeline.run(from<gain>(factor), from<total>(sum), first.input<source>(),
                                      other.input<second>(), out.output<result>(),
                                      other_out.output<second>(), kept.output<packed>(),
                                      to<total>(sum), to<count>(counted)));
            if (drawn.flaw != fault::absent) continue;
            EXPECT_TRUE(out.values() == expected);
            EXPECT_TRUE(other_out.values() == drawn.other);
            EXPECT_TRUE(kept.values() == drawn.other);
            EXPECT_EQ(sum.values(), words{5 + 3 * items});
            EXPECT_EQ(counted.values(), words{items});
        }
    }
}

TEST(BindingKinds, ACutEndsTheSameChunksInEachKind) {
    words text = noise(24);
    for (const std::size_t at : {2, 7, 13, 19}) text[at] = delimiter;
    for (std::size_t kind = 0; kind < kinds; ++kind) {
        std::vector<std::size_t> sizes;
        end_of_run in(kind, text);
        sluice::make_pipeline()
            .copy_in<source>()
            .cut<source>(sluice::after_each(delimiter))
            .compute<reads<source>>([&](sluice::chunk c, in_span) { sizes.push_back(c.items); })
            .build({.chunk_items = 10})
            .run(in.input<source>());
        EXPECT_EQ(sizes, (std::vector<std::size_t>{8, 6, 10})) << kind;
    }
}

TEST(BindingKinds, LongRecordsAreCarriedWhole) {
    words text = noise(3'000'000);
    for (std::size_t at = 400'000; at < text.size(); at += 610'000) text[at] = delimiter;
    for (const int depth : {1, 2}) {
        end_of_run in(as_callable, text);
        collector sink;
        sluice::make_pipeline()
            .copy_in<source>()
            .cut<source>(sluice::after_each(delimiter))
            .compute<reads<source>, writes<result>>(
                [](sluice::chunk c, in_span a, out_span b) { sluice::copy(c.stream, a, b); })
            .copy_out<result>()
            .build({.depth = depth, .chunk_items = 1'000'000})
            .run(in.input<source>(), to<result>(sink));
        EXPECT_TRUE(sink.values == text);
    }
}

TEST(BindingKinds, AnOutputMayBeLongerBesideAFileOfAnySize) {
    auto pipeline = sluice::make_pipeline().copy_in<source>().copy_out<source>().build();
    words out(1 << 20);
    for (const std::size_t length : {(1 << 18) - 1, 1 << 18}) {
        const temporary_file file(noise(length));
        std::size_t written = 0;
        pipeline.run(from<source>(sluice::file_source(file.path())), to<source>(out, written));
        EXPECT_TRUE(words(out.data(), out.data() + written) == noise(length));
    }
}

TEST(BindingKinds, AFeedTakesAnyKindBesideIt) {
    auto pipeline =
        sluice::make_pipeline().copy_in<source>().copy_in<second>().copy_out<second>().build(
            {.depth = 8, .chunk_items = 10});
    for (std::size_t kind = 0; kind < kinds; ++kind) {
        for (const std::size_t length : {33, 32, 34}) {
            end_of_run other(kind, noise(length));
            collector sink;
            EXPECT_ERROR(length == 33 ? "nothing was thrown" : "bind equal numbers", {
                auto feed = (pipeline.start_feed<source, second>(other.input<second>()));
                feed.push(words(15));
                feed.flush();
                feed.push(words(18));
                feed.close();
                while (feed.take(sink)) {
                }
                EXPECT_EQ(sink.values, noise(33));
            });
        }
    }
}

TEST(BindingKinds, StripsOfOneMatrixRunUnlessTheyShareAByte) {
    auto pipeline =
        sluice::make_pipeline().copy_in<source>().width<source>(3).copy_out<source>().build(
            {.chunk_items = 4});
    for (const memory kind : {memory::pageable, memory::pinned, memory::device}) {
        const guarded matrix(kind, noise(100));
        const auto copy_to = [&](std::size_t column) {
            pipeline.run(from<source>(std::span(matrix.data(), 93), sluice::pitch{10}),
                         to<source>(std::span(matrix.data() + column, 93), sluice::pitch{10}));
        };
        EXPECT_ERROR("overlaps", copy_to(2));
        copy_to(3);
        words expected = noise(100);
        for (std::size_t row = 0; row < 100; row += 10)
            std::copy_n(&expected[row], 3, &expected[row + 3]);
        EXPECT_EQ(matrix.values(), expected);
    }
}

TEST(BindingKinds, UnequalLengthsSayWhichIsTheInput) {
    auto pipeline = sluice::make_pipeline().copy_in<source>().copy_out<source>().build();
    words in(100), out(50);
    EXPECT_ERROR("the input 'source' has 100 items and the output 'source' has 50",
                 pipeline.run(from<source>(in), to<source>(out)));
}

TEST(BindingKinds, TuneTakesTheUsersStreamsAndSpeaksOnlyForSizesLikeItsSample) {
    const std::vector<sluice::stream> streams(8);
    const auto build_one = [&] {
        return simple([](sluice::chunk, in_span, out_span) {})
            .use_streams(streams)
            .build({.depth = 2});
    };
    simple_pipeline tuned = build_one(), untuned = build_one();
    words sample(100), large(1 << 20);
    const sluice::options best = tuned.tune(from<source>(sample), to<result>(sample));
    EXPECT_EQ(best.streams, 8);
    run(tuned, sample, sample);
    EXPECT_EQ(tuned.options().chunk_items, best.chunk_items);
    EXPECT_EQ(run(tuned, large, large).chunks, run(untuned, large, large).chunks);
}

} // namespace binding_kinds_test
