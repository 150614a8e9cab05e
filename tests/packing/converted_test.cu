#include "samples.hpp"

#include <support/files.hpp>

#include <algorithm>
#include <numeric>

namespace converted_test {

using namespace packing_samples;
using sluice::from, sluice::to, sluice::converted;
using wide = std::vector<std::int64_t>;
using narrow = std::vector<std::int32_t>;
using ids = column<std::int32_t>;

template <class From, class To>
concept can_copy = requires(sluice::copier copier, sluice::stream_ref on, From from, To to) {
    copier.copy(on, from, to);
};
template <class T, class... Function>
using converted_span = decltype(converted(std::span<T>(), Function{}...));

static_assert(can_copy<converted_span<const float>, std::span<__half>>);
static_assert(can_copy<std::span<__half>, converted_span<float>>);
static_assert(!can_copy<std::span<__half>, converted_span<const float>>);
static_assert(!can_copy<std::span<float>, std::span<__half>>);
static_assert(!can_copy<converted_span<float>, std::span<int>>);
static_assert(!can_copy<converted_span<float>, converted_span<double>>);
static_assert(can_copy<converted_span<float, int (*)(float)>, std::span<int>>);
static_assert(!can_copy<converted_span<float, int (*)(float)>, std::span<short>>);

/// Expects `view` to be read as `expected`, by a pipeline and by the copier.
template <class View>
void expect_read(const View& view, const narrow& expected) {
    narrow found(expected.size());
    const sluice::run_report report =
        echo<std::int32_t>({.chunk_items = 40'001}).run(from<ids>(view), to<ids>(found));
    EXPECT_TRUE(found == expected);
    EXPECT_EQ(report.link_bytes_in, 4 * expected.size());

    const sluice::stream stream;
    sluice::device_buffer<std::int32_t> device(expected.size());
    sluice::copier().copy(stream, view, device);
    stream.sync();
    EXPECT_TRUE(support::download(device) == expected);
}

/// Likewise both ways. All of `memory` is in `view`.
template <class View>
void expect_both_ways(const View& view, std::span<std::int64_t> memory, const narrow& expected) {
    expect_read(view, expected);
    const wide before(memory.begin(), memory.end());
    std::ranges::fill(memory, 0);
    echo<std::int32_t>({.chunk_items = 40'001}).run(from<ids>(expected), to<ids>(view));
    EXPECT_TRUE(std::ranges::equal(memory, before));

    const sluice::stream stream;
    sluice::device_buffer<std::int32_t> device(expected.size());
    sluice::copy(stream, expected, device);
    std::ranges::fill(memory, 0);
    sluice::copier().copy(stream, device, view);
    EXPECT_TRUE(std::ranges::equal(memory, before));
}

TEST(Converted, GoesAroundOrInsideOtherViews) {
    const support::delays delays(5);
    wide values = spanning<std::int64_t>(120'000, 32, INT32_MIN);
    const narrow expected(values.begin(), values.end());
    expect_both_ways(converted(values), values, expected);
    sluice::pinned_buffer<std::int64_t> pinned = support::pinned_copy(values);
    expect_both_ways(converted(pinned), pinned, expected);
    for (const std::size_t longest : {30, 50'000}) {
        const auto pieces = pieces_of(std::span(values), longest);
        expect_both_ways(converted(sluice::joined(pieces)), values, expected);
    }
    const std::vector halves{converted(std::span(values).first(999)),
                             converted(std::span(values).subspan(999))};
    expect_both_ways(sluice::joined(halves), values, expected);

    std::vector<int> order(4000);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(1));
    narrow rows;
    for (const int row : order)
        rows.insert(rows.end(), &expected[30 * row], &expected[30 * row] + 30);
    expect_both_ways(converted(sluice::indexed(values, order, 30)), values, rows);
    expect_both_ways(sluice::indexed(converted(values), order, 30), values, rows);

    const support::temporary_file stored(values);
    const sluice::file_source file(stored.path());
    expect_read(converted<std::int64_t>(file.window(0, 8 * values.size())), expected);
}

TEST(Converted, EachPieceIsAChunk) {
    wide values = spanning<std::int64_t>(9000, 20), found(values.size());
    const auto pieces = pieces_of(std::span(values), 900);
    const auto results = pieces_of(std::span(found), 900);
    const sluice::run_report report = echo<std::int32_t>().run(
        from<ids>(converted(sluice::each(pieces))), to<ids>(converted(sluice::each(results))));
    EXPECT_TRUE(found == values);
    EXPECT_EQ(report.chunks, pieces.size());
}

TEST(Converted, RoundsFloatsInPlace) {
    using values = column<__nv_bfloat16>;
    // So many that they are staged past the cache.
    std::vector<float> floats(2'200'000), expected(floats.size());
    for (std::size_t i = 0; i < floats.size(); ++i)
        floats[i] = (expected[i] = static_cast<float>(128 + i % 127)) + 0.25F;
    const sluice::run_report report =
        echo<__nv_bfloat16>().run(from<values>(converted(floats)), to<values>(converted(floats)));
    EXPECT_TRUE(floats == expected);
    EXPECT_EQ(report.link_bytes_out, 2 * floats.size());
}

TEST(Converted, IsPrefetched) {
    const wide values = spanning<std::int64_t>(1000, 20);
    auto pipeline = echo<std::int32_t>({.chunk_items = 300});
    const sluice::stream stream;
    narrow found(values.size());
    auto batches = pipeline.start_prefetch<ids>(from<ids>(converted(values)));
    while (auto batch = batches.next(stream))
        sluice::copy(stream, batch.get<ids>(),
                     std::span(found).subspan(300 * batch.index(), batch.items()));
    stream.sync();
    EXPECT_TRUE(std::ranges::equal(found, values));
}

TEST(Converted, AnIntegerThatDoesNotFitIsNamed) {
    wide values(100'000);
    values[70'123] = -3'000'000'000;
    narrow found(values.size());
    auto pipeline = echo<std::int32_t>({.chunk_items = 9000});
    EXPECT_ERROR("is -3000000000, which does not fit in a signed integer of 32 bits",
                 pipeline.run(from<ids>(converted(values)), to<ids>(found)));
    EXPECT_ERROR("element 70123 of the input",
                 pipeline.run(from<ids>(converted(values)), to<ids>(found)));

    const sluice::stream stream;
    const sluice::copier copier;
    sluice::device_buffer<std::int64_t> device(values.size());
    copier.copy(stream, values, device);
    EXPECT_ERROR("element 70123 of the destination", copier.copy(stream, device, converted(found)));

    values[70'123] = -3;
    pipeline.run(from<ids>(converted(values)), to<ids>(found));
    EXPECT_EQ(found[70'123], -3);
}

/// Its size divides no chunk or part.
struct point {
    std::int32_t x, y, z;
};

TEST(Converted, AFunctionConvertsAnyPair) {
    const auto spread = [](std::int16_t x) { return point{x, 2 * x, 3 * x}; };
    const auto sum = [](const point& p) { return std::int64_t{p.x} + p.y + p.z; };
    const std::vector<std::int16_t> values = spanning<std::int16_t>(100'000, 16);
    wide expected(values.size()), by_pipeline(values.size()), by_copier(values.size());
    std::ranges::transform(values, expected.begin(), [](std::int16_t x) { return 6 * x; });
    echo<point>().run(from<column<point>>(converted(values, spread)),
                      to<column<point>>(converted(by_pipeline, sum)));
    EXPECT_TRUE(by_pipeline == expected);

    const sluice::stream stream;
    const sluice::copier copier;
    sluice::device_buffer<point> device(values.size());
    copier.copy(stream, converted(values, spread), device);
    copier.copy(stream, device, converted(by_copier, sum));
    EXPECT_TRUE(by_copier == expected);
}

TEST(Converted, WhatTheFunctionThrowsIsNested) {
    const std::vector<char> letters(10, 'a');
    narrow found(10);
    const auto refuse = [](char) -> int { throw std::domain_error("no digit"); };
    try {
        echo<std::int32_t>().run(from<ids>(converted(letters, refuse)), to<ids>(found));
        FAIL() << "nothing was thrown";
    } catch (const sluice::error& failed) {
        EXPECT_EQ(failed.kind(), sluice::error_kind::callback);
        EXPECT_THROW(std::rethrow_if_nested(failed), std::domain_error);
    }
    EXPECT_ERROR("null pointer", converted(letters, static_cast<int (*)(char)>(nullptr)));
}

TEST(Converted, RefusesDeviceMemoryAndOverlaps) {
    const sluice::stream stream;
    const sluice::copier copier;
    const sluice::device_buffer<std::int64_t> device(100);
    sluice::device_buffer<std::int32_t> small(100);
    EXPECT_ERROR("the source is converted by the host, but has device",
                 copier.copy(stream, converted(device), small));

    wide values(200);
    const std::span<std::int64_t> all(values);
    const std::vector pieces{all.first(40), all.subspan(50, 40), all.subspan(89, 10), all.last(10)};
    EXPECT_ERROR("piece 2 of the destination overlaps piece 1",
                 copier.copy(stream, small, converted(sluice::joined(pieces))));
    EXPECT_ERROR("overlaps", echo<std::int32_t>().run(from<ids>(converted(all.first(100))),
                                                      to<ids>(converted(all.subspan(99, 100)))));
}

} // namespace converted_test
