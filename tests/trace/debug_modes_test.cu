#include "workloads.hpp"

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace debug_modes_test {

using namespace workloads;

struct middle : sluice::buffer<int> {};

/// Enough for each lane to have its turn at lagging.
constexpr std::size_t enough_chunks = 32;

sluice::options shaken(std::uint32_t seed, bool serial = false) {
    return {.depth = 4, .chunk_items = chunk_items, .debug = {serial, seed}};
}

/// Triples its input. With the bug, the second stage reads `numbers` without saying so, through a
/// pointer that the first kept; the next upload to the slot then does not wait for it.
pipeline tripling(bool has_bug, const sluice::options& options) {
    auto kept = std::make_shared<std::vector<const int*>>(options.depth);
    auto first = [kept](sluice::chunk c, device_span<const int> in, device_span<int> out) {
        (*kept)[c.slot] = in.data();
        twice(c, in, out);
    };
    auto second = [kept](sluice::chunk c, device_span<const int> in, device_span<int> out,
                         auto... /*declared*/) {
        sluice::for_each(c.stream, in.size(), add{in.data(), (*kept)[c.slot], out.data()});
    };
    auto begun =
        sluice::make_pipeline().copy_in<numbers>().compute<reads<numbers>, writes<middle>>(first);
    if (has_bug)
        return std::move(begun)
            .compute<reads<middle>, writes<doubled>>(second)
            .copy_out<doubled>()
            .build(options);
    return std::move(begun)
        .compute<reads<middle>, writes<doubled>, reads<numbers>>(second)
        .copy_out<doubled>()
        .build(options);
}

body launching_on(sluice::stream_ref other) {
    return [other](sluice::chunk c, device_span<const int> in, device_span<int> out) {
        c.stream = other;
        twice(c, in, out);
    };
}

/// In one chunk it writes one element too many, or starts one too early.
body overrunning(std::size_t chunk, std::ptrdiff_t offset) {
    return [=](sluice::chunk c, device_span<const int> in, device_span<int> out) {
        twice(c, in, out);
        if (c.index == chunk)
            sluice::for_each(c.stream, 1, add{in.data(), in.data(), out.data() + offset});
    };
}

TEST(Shake, ExposesAnUndeclaredReadWithEverySeedAndEveryTime) {
    data work(enough_chunks);
    for (std::uint32_t seed = 1; seed <= 4; ++seed) {
        pipeline buggy = tripling(true, shaken(seed));
        for (int round = 0; round < 3; ++round) {
            work.run(buggy);
            EXPECT_FALSE(work.is_times(3)) << "seed " << seed << ", round " << round;
        }
        pipeline mended = tripling(false, shaken(seed));
        work.run(mended);
        EXPECT_TRUE(work.is_times(3)) << "seed " << seed;
    }
}

TEST(Shake, ExposesALaunchOnTheWrongStreamWithEverySeedAndEveryTime) {
    data work(enough_chunks);
    const sluice::stream other;
    for (std::uint32_t seed = 1; seed <= 4; ++seed) {
        pipeline buggy = doubling(launching_on(other)).build(shaken(seed));
        for (int round = 0; round < 3; ++round) {
            work.run(buggy);
            other.sync();
            EXPECT_FALSE(work.is_times(2)) << "seed " << seed << ", round " << round;
        }
        pipeline mended = doubling().build(shaken(seed));
        work.run(mended);
        EXPECT_TRUE(work.is_times(2)) << "seed " << seed;
    }
}

TEST(Shake, ExposesALaunchOnTheWrongStreamInARunOfOneChunk) {
    data work(1);
    const sluice::stream other;
    for (std::uint32_t seed = 1; seed <= 4; ++seed) {
        pipeline buggy = doubling(launching_on(other)).build(shaken(seed));
        // One chunk is one chance, and a busy machine may delay the host more than shaking does.
        bool exposed = false;
        for (int round = 0; round < 20 && !exposed; ++round) {
            work.run(buggy);
            other.sync();
            exposed = !work.is_times(2);
        }
        EXPECT_TRUE(exposed) << "seed " << seed;
    }
}

TEST(Shake, NamesTheBufferThatAStageWroteOutside) {
    data work(6);
    for (std::uint32_t seed = 1; seed <= 3; ++seed) {
        for (const std::ptrdiff_t offset : {std::ptrdiff_t{chunk_items}, std::ptrdiff_t{-1}}) {
            pipeline buggy = doubling(overrunning(3, offset)).build(shaken(seed));
            for (int round = 0; round < 2; ++round)
                EXPECT_ERROR("wrote outside 'doubled'", work.run(buggy));
        }
    }
    pipeline within = doubling(overrunning(3, 0)).build(shaken(1));
    work.run(within);
    EXPECT_TRUE(work.is_times(2));
}

TEST(Shake, WithSerialNamesTheStageAndChunkThatWroteOutside) {
    data work(6);
    pipeline buggy =
        doubling(overrunning(3, chunk_items), "careless")
            .build({.chunk_items = chunk_items, .debug = {.serial = true, .shake_seed = 1}});
    EXPECT_ERROR("[in careless, chunk 3]", work.run(buggy));
}

TEST(Shake, PoisonsWhatAStageLeavesUnwritten) {
    data work(6);
    pipeline buggy = doubling([](sluice::chunk c, device_span<const int> in, device_span<int> out) {
                         if (c.index != 5) twice(c, in, out);
                     }).build(shaken(1));
    work.run(buggy);
    EXPECT_EQ(work.output[5 * chunk_items - 1], 2 * work.input[5 * chunk_items - 1]);
    EXPECT_EQ(work.output[5 * chunk_items], -1);
}

TEST(Serial, EndsEachStepBeforeTheNextStarts) {
    data work(6);
    pipeline serial = doubling().build(shaken(0, true));
    sluice::trace trace;
    work.run(serial, sluice::traced(trace));
    EXPECT_TRUE(work.is_times(2));
    const std::vector<sluice::trace_step> steps = trace.steps();
    ASSERT_EQ(steps.size(), 18U);
    for (std::size_t i = 1; i < steps.size(); ++i)
        EXPECT_LE(steps[i - 1].end_seconds, steps[i].start_seconds + 1e-4);
}

[[noreturn]] void fault_in_chunk_3() {
    data work(8);
    pipeline faulty = doubling(
                          [](sluice::chunk c, device_span<const int> in, device_span<int> out) {
                              twice(c, in, out);
                              if (c.index != 3) return;
                              // Late, so that an asynchronous run would notice it elsewhere.
                              support::stall(c.stream, 5e-3);
                              sluice::for_each(c.stream, 1, support::fault{});
                          },
                          "fragile")
                          .build(shaken(0, true));
    sluice::trace trace;
    const std::string message =
        support::error_from([&] { work.run(faulty, sluice::traced(trace)); });
    const std::size_t told = trace.steps().size() + trace.report().dropped_steps;
    std::fprintf(stderr, "%s; %zu steps\n", message.c_str(), told);
    std::_Exit(0);
}

TEST(SerialDeathTest, NamesTheStageAndChunkOfAFaultAndLeavesTheTraceReadable) {
#if defined(_WIN32) // GoogleTest's own expressions have no sets.
    const char* const expected = "\\[in fragile, chunk 3\\]; 1\\d steps";
#else
    const char* const expected = "\\[in fragile, chunk 3\\]; 1[01] steps";
#endif
    EXPECT_EXIT(fault_in_chunk_3(), testing::ExitedWithCode(0), expected);
}

} // namespace debug_modes_test
