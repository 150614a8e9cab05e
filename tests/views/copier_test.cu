#include "scattered.hpp"

#if defined(__linux__)
#include <support/files.hpp>
#endif

#include <thread>

namespace {

using namespace support;

void copy_random_views(const sluice::copier& copier, unsigned seed, std::size_t length,
                       std::size_t longest) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    scattered from(random, length, longest);
    scattered to(random, length, longest);
    const sluice::stream stream;
    from.with_view([&](const auto& origin) {
        to.with_view([&](const auto& target) { copier.copy(stream, origin, target); });
    });
    stream.sync();
    EXPECT_TRUE(to.holds(from.values()));
    EXPECT_TRUE(from.holds(from.values()));
}

TEST(Copier, RandomViewsGiveTheBytesOfAPlainLoop) {
    const sluice::copier copier;
    for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed)
        copy_random_views(copier, seed, seed % 10 == 0 ? seed % 3 : 12 * seed, 1 + seed % 97);
}

TEST(Copier, SoDoThoseOfSeveralChunksInPiecesForEveryRoute) {
    const sluice::copier copier;
    constexpr std::size_t longest[] = {40, 300, 20000, 300000};
    for (unsigned seed = 1; seed <= 16 && !HasFailure(); ++seed)
        copy_random_views(copier, seed, seed % 4 == 3 ? 600000 : 120000, longest[seed % 4]);
}

TEST(Copier, ThreadsShareOneOnTheirOwnStreams) {
    const delays delayed(5);
    const sluice::copier copier;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned thread = 0; thread < 4; ++thread)
        threads.emplace_back([&, thread] {
            const sluice::stream stream;
            sluice::device_buffer<word> device(200000);
            for (unsigned round = 0; round < 6; ++round) {
                const words sent = noise(device.size() >> round, 10 * thread + round);
                words back(sent.size());
                copier.copy(stream, sent, std::span(device.data(), sent.size()));
                copier.copy(stream, std::span(device.data(), sent.size()), back);
                EXPECT_TRUE(back == sent);
            }
        });
}

TEST(Copier, CopiesInTheOrderOfItsStream) {
    const sluice::copier copier;
    const sluice::stream stream;
    const words first = noise(100000, 1);
    sluice::device_buffer<word> in(first.size());
    sluice::device_buffer<word> out(first.size());
    words reused = first;
    words back(first.size());
    copier.copy(stream, reused, in);
    stall(stream, 0.02);
    enqueue_mix(stream, in, out);
    std::fill(reused.begin(), reused.end(), 7);
    copier.copy(stream, reused, in); // Too early, it would reach the kernel before it.
    std::fill(reused.begin(), reused.end(), 8);
    copier.copy(stream, out, back);
    EXPECT_TRUE(back == mixed(first));
    enqueue_mix(stream, in, out);
    copier.copy(stream, out, back);
    EXPECT_TRUE(back == words(first.size(), mix{}(7)));
}

TEST(Copier, PinnedRowsAreReadWhenTheStreamGetsThere) {
    const sluice::copier copier;
    const sluice::stream stream;
    const words values = noise(4000);
    std::vector<int> backwards(values.size());
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    sluice::device_buffer<word> device(values.size());
    sluice::device_buffer<word> gathered(values.size());
    sluice::pinned_buffer<word> pinned(values.size());
    copier.copy(stream, values, device);
    stall(stream, 0.02);
    copier.copy(stream, device, pinned);
    copier.copy(stream, sluice::indexed(pinned, backwards), gathered);
    stream.sync();
    EXPECT_EQ(download(gathered), words(values.rbegin(), values.rend()));
}

TEST(Copier, AStreamThatIsBehindHoldsUpNeitherItsUploadsNorAnotherStream) {
    const sluice::copier copier;
    const sluice::stream behind;
    const sluice::stream free;
    const words values = noise(1 << 18);
    sluice::device_buffer<word> first(values.size());
    sluice::device_buffer<word> second(values.size());
    sluice::pinned_buffer<word> pinned = pinned_copy(values);
    const std::vector<std::span<word>> halves{{pinned.data(), 5},
                                              {pinned.data() + 5, pinned.size() - 5}};
    words back(values.size());
    {
        const gate held(behind);
        for (int i = 0; i < 20; ++i) copier.copy(behind, values, first);
        copier.copy(behind, sluice::joined(halves), first);
        copier.copy(free, values, second);
        copier.copy(free, second, back);
        EXPECT_FALSE(behind.ready());
    }
    EXPECT_TRUE(back == values);
    EXPECT_TRUE(download(first) == values);
}

TEST(Copier, APinnedListCanBeCapturedAndPageableMemoryIsRefused) {
    const sluice::copier copier;
    const sluice::stream stream;
    sluice::pinned_buffer<word> pinned = pinned_copy(noise(40));
    std::vector<std::span<word>> pieces;
    for (std::size_t i = 4; i-- != 0;) pieces.emplace_back(pinned.data() + 10 * i, 10);
    sluice::device_buffer<word> device(40);
    const words pageable(40);
    const sluice::graph graph = sluice::graph::capture(stream, [&] {
        EXPECT_ERROR("cannot be captured", copier.copy(stream, pageable, device));
        copier.copy(stream, sluice::joined(pieces), device);
    });
    std::iota(pinned.begin(), pinned.end(), 0);
    graph.launch(stream);
    stream.sync();
    const words arrived = download(device);
    for (word i = 0; i < 40; ++i) EXPECT_EQ(arrived[i], 30 - i / 10 * 10 + i % 10);
}

#if defined(__linux__)
TEST(Copier, WindowsOfAFileArriveAtAnyOffsetWithOrWithoutDirectReads) {
    const std::vector<unsigned char> bytes = noise<unsigned char>(700001, 3, 256);
    const temporary_file saved(bytes);
    const sluice::copier copier;
    const sluice::stream stream;
    for (const bool direct : {false, true}) {
        const sluice::file_source file(saved.path(), {.direct = direct});
        std::mt19937 random(1);
        std::vector<sluice::file_window> windows{file.window(bytes.size() - 1, 1),
                                                 file.window(bytes.size(), 0)};
        std::vector<unsigned char> expected{bytes.back()};
        for (int i = 0; i < 18; ++i) {
            const std::size_t size = random() % (std::size_t{4} << i);
            const std::size_t offset =
                random() % (bytes.size() - size) & (i % 3 == 0 ? ~4095UL : ~0UL);
            windows.push_back(file.window(offset, size));
            expected.insert(expected.end(), &bytes[offset], &bytes[offset] + size);
        }
        sluice::device_buffer<unsigned char> device(expected.size());
        copier.copy(stream, sluice::joined(windows), device);
        stream.sync();
        EXPECT_TRUE(download(device) == expected);
    }
}

TEST(Copier, BadInputIsNamedBeforeAnythingIsWritten) {
    const sluice::copier copier;
    const sluice::stream stream;
    const temporary_file saved(noise(10));
    const sluice::file_source file(saved.path());
    const words in = noise(12);
    words out(12);
    const std::span<word> all(out);
    const std::vector<int> beyond{0, 1, 4, 2};
    const std::vector<std::int8_t> negative{0, -3, 1, 2};
    const std::vector<std::size_t> twice{3, 1, 0, 1};
    const std::vector<std::span<word>> overlapping{all.first(6), {}, all.subspan(5, 6)};
    const std::vector<sluice::file_window> windows{file.window(0, 24), file.window(20, 24)};
    EXPECT_ERROR("12 elements and the destination 11", copier.copy(stream, in, all.first(11)));
    EXPECT_ERROR("index 2 of the source is 4",
                 copier.copy(stream, sluice::indexed(in, beyond, 3), out));
    EXPECT_ERROR("index 1 of the source is -3",
                 copier.copy(stream, sluice::indexed(in, negative, 3), out));
    EXPECT_ERROR("index 1 and index 3", copier.copy(stream, in, sluice::indexed(out, twice, 3)));
    EXPECT_ERROR("piece 2 of the destination overlaps piece 0",
                 copier.copy(stream, in, sluice::joined(overlapping)));
    EXPECT_ERROR("overlaps the source", copier.copy(stream, all.first(6), all.subspan(3, 6)));
    EXPECT_ERROR("piece 1", copier.copy(stream, sluice::joined(windows), out));
    EXPECT_ERROR(saved.path(), copier.copy(stream, file.window(SIZE_MAX - 7, 48), out));
    EXPECT_ERROR("width", copier.copy(stream, sluice::indexed(in, twice, 0), out));
    stream.sync();
    EXPECT_EQ(out, words(12));
}
#endif

#if defined(SLUICE_HOST_BACKEND)
TEST(Copier, AWarmOneAllocatesNothingAndOutlivesAnyFailedCall) {
    const sluice::simulation simulation;
    const sluice::copier copier;
    const sluice::stream stream;
    const words values = noise(200000);
    sluice::device_buffer<word> device(values.size());
    const auto round_trip = [&] {
        words back(values.size());
        copier.copy(stream, values, device);
        copier.copy(stream, device, back);
        EXPECT_TRUE(back == values);
    };
    round_trip();
    const sluice::simulation_counts warm = simulation.counts();
    round_trip();
    EXPECT_EQ(simulation.counts().allocations, warm.allocations);
    EXPECT_EQ(simulation.counts().events, warm.events);
    int failures = 0;
    for (int call = 1; call <= 20; ++call) {
        simulation.fail_call(call);
        failures += error_from(round_trip) != "nothing was thrown" ? 1 : 0;
        simulation.fail_call(0);
        round_trip();
    }
    EXPECT_GT(failures, 10);
}
#endif

} // namespace
