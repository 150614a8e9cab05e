#include <support/endings.hpp>
#include <support/pipelines.hpp>

#include <map>
#include <stdexcept>

namespace memory_resource_test {

using namespace support;

/// An allocator that counts, and has no room beyond `limit`.
template <class Buffer>
struct counting_heap {
    std::size_t limit = SIZE_MAX;
    std::size_t in_use = 0;
    std::size_t peak = 0;
    int allocations = 0;
    std::map<void*, Buffer> blocks{};

    sluice::memory_resource resource() {
        return {[this](std::size_t bytes, sluice::stream_ref on) -> void* {
                    EXPECT_EQ(sluice::current_device(), on.device());
                    if (bytes > limit - in_use) throw std::bad_alloc();
                    Buffer block(bytes);
                    void* const memory = block.data();
                    blocks[memory] = std::move(block);
                    peak = std::max(peak, in_use += bytes);
                    ++allocations;
                    return memory;
                },
                [this](void* memory, std::size_t bytes, sluice::stream_ref on) {
                    on.sync();
                    EXPECT_EQ(blocks.at(memory).size(), bytes);
                    blocks.erase(memory);
                    in_use -= bytes;
                }};
    }

    bool holds(const void* memory) const {
        return std::any_of(blocks.begin(), blocks.end(), [&](const auto& each) {
            const void* const end = each.second.data() + each.second.size();
            return std::less_equal<const void*>()(each.first, memory) && std::less()(memory, end);
        });
    }
};

using device_heap = counting_heap<sluice::device_buffer<char>>;
using pinned_heap = counting_heap<sluice::pinned_buffer<char>>;

/// Hands out `memory` each time, and counts what comes back.
sluice::memory_resource always(void* memory, int& returned) {
    return {[memory](std::size_t, sluice::stream_ref) { return memory; },
            [&returned](void*, std::size_t, sluice::stream_ref) { ++returned; }};
}

TEST(MemoryResource, GivesBuffersThatOutliveItAndGoBack) {
    struct alignas(4096) page {
        char bytes[4096];
    };
    device_heap device;
    pinned_heap pinned;
    const sluice::stream stream;
    {
        sluice::device_buffer<word> there(stream, 100, device.resource());
        sluice::pinned_buffer<word> here(stream, 100, pinned.resource());
        const sluice::device_buffer<page> aligned(stream, 1, device.resource());
        const sluice::device_buffer<word> empty(stream, 0, device.resource());
        EXPECT_EQ(device.allocations, 2);
        EXPECT_TRUE(device.holds(there.data()) && pinned.holds(here.data()));
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aligned.data()) % 4096, 0U);
        EXPECT_TRUE(device.holds(reinterpret_cast<const char*>(aligned.data()) + 4095));

        sluice::fill(stream, there, 7);
        sluice::copy(stream, there, here);
        stream.sync();
        EXPECT_EQ(to_vector(here), words(100, 7));
    }
    EXPECT_EQ(device.in_use + pinned.in_use, 0U);
}

TEST(MemoryResource, GetsMemoryBackBehindCopiesOnOtherStreams) {
    sluice::device_buffer<word> block(100);
    sluice::pinned_buffer<word> seen(100);
    int returned = 0;
    const sluice::stream own, other;
    {
        sluice::device_buffer<word> first(own, 100, always(block.data(), returned));
        sluice::fill(own, first, 1);
        own.sync();
        stall(other, 0.02);
        sluice::copy(other, first, seen);
    }
    EXPECT_EQ(returned, 1);
    sluice::device_buffer<word> second(own, 100, always(block.data(), returned));
    sluice::fill(own, second, 2);
    own.sync();
    other.sync();
    EXPECT_EQ(to_vector(seen), words(100, 1));
}

TEST(MemoryResource, RefusesAndGivesBackTheWrongMemory) {
    alignas(256) static char pageable[256];
    sluice::device_buffer<char> device(512);
    sluice::pinned_buffer<char> pinned(512);
    const sluice::stream stream;
    int returned = 0;
    const auto on_device = [&](void* memory) {
        return sluice::device_buffer<char>(stream, 1, always(memory, returned));
    };
    EXPECT_ERROR("host memory; pass a resource of device", on_device(pageable));
    EXPECT_ERROR("host memory; pass a resource of device", on_device(pinned.data()));
    EXPECT_ERROR("align what it returns to 256", on_device(device.data() + 16));
    EXPECT_ERROR("not pinned",
                 sluice::pinned_buffer<char>(stream, 1, always(device.data(), returned)));
    EXPECT_EQ(returned, 4);

    EXPECT_KIND(out_of_memory, on_device(nullptr));
    EXPECT_EQ(returned, 4);
    void (*const missing)(void*, std::size_t, sluice::stream_ref) = nullptr;
    EXPECT_ERROR(
        "a function is null",
        sluice::memory_resource([](std::size_t, sluice::stream_ref) { return nullptr; }, missing));
}

TEST(MemoryResource, NestsWhatItThrows) {
    const sluice::memory_resource broken(
        [](std::size_t, sluice::stream_ref) -> void* { throw std::logic_error("not set up"); },
        [](void*, std::size_t, sluice::stream_ref) { ADD_FAILURE(); });
    try {
        (void)simple(mix_body).use_memory(broken).build({.chunk_items = 10});
        ADD_FAILURE();
    } catch (const sluice::error& thrown) {
        EXPECT_EQ(thrown.kind(), sluice::error_kind::callback);
        EXPECT_TRUE(mentions(thrown.what(), "not set up"));
        EXPECT_THROW(std::rethrow_if_nested(thrown), std::logic_error);
    }
}

TEST(MemoryResource, GivesAPipelineItsSlotsOnce) {
    device_heap device;
    pinned_heap pinned;
    const words in = noise(10'000);
    words out(in.size());
    {
        const auto body = [&](sluice::chunk c, in_span from, out_span to) {
            EXPECT_TRUE(device.holds(from.data()) && device.holds(to.data()));
            mix_body(c, from, to);
        };
        simple_pipeline pipeline = simple(body)
                                       .use_memory(device.resource(), pinned.resource())
                                       .build({.depth = 3, .chunk_items = 1000});
        run(pipeline, in, out);
        run(pipeline, in, out);
        EXPECT_EQ(device.allocations, 1);
        EXPECT_EQ(pinned.allocations, 1);
    }
    EXPECT_EQ(out, mixed(in));
    EXPECT_EQ(device.in_use + pinned.in_use, 0U);

    const sluice::memory_pool pool;
    EXPECT_ERROR("call only one",
                 simple(mix_body).use_pool(pool).use_memory(device.resource()).build());
}

TEST(MemoryResource, ThatIsFullShrinksDefaultSlots) {
    device_heap device{.limit = 100'000};
    const words in = noise(300'000);
    words out(in.size());
    simple_pipeline pipeline = simple(mix_body).use_memory(device.resource()).build();
    run(pipeline, in, out);
    EXPECT_EQ(out, mixed(in));
    EXPECT_GT(device.in_use, 0U);
}

#if defined(SLUICE_HOST_BACKEND)
TEST(MemoryResource, IsAskedOnEachDevice) {
    const sluice::simulation simulation({.devices = 2});
    device_heap device;
    const words in = noise(10'000);
    words out(in.size());
    simple_pipeline pipeline =
        simple(mix_body).use_devices({0, 1}).use_memory(device.resource()).build();
    run(pipeline, in, out);
    EXPECT_EQ(out, mixed(in));
    EXPECT_EQ(device.blocks.size(), 2U);

    sluice::device_buffer<char> of_first(1 << 16);
    int returned = 0;
    EXPECT_ERROR("memory of device 0 for device 1",
                 simple(mix_body)
                     .use_devices({0, 1})
                     .use_memory(always(of_first.data(), returned))
                     .build({.chunk_items = 10}));
}
#endif

TEST(MemoryBudget, IsKeptAndMostlyUsedByDefaultSlots) {
    const words in = noise(200'000);
    for (const std::size_t budget : {50'000, 1 << 20, 5'000'000}) {
        device_heap device;
        pinned_heap pinned;
        simple_pipeline pipeline = simple(mix_body)
                                       .use_memory(device.resource(), pinned.resource())
                                       .build({.memory_budget = budget});
        words out(in.size());
        sluice::pinned_buffer<word> direct = pinned_copy(in);
        run(pipeline, direct, direct);
        run(pipeline, in, out);

        EXPECT_EQ(out, mixed(in));
        EXPECT_EQ(to_vector(direct), out);
        EXPECT_LE(std::max(device.peak, pinned.peak), budget);
        EXPECT_GT(device.peak, budget / 2);
        EXPECT_EQ(pipeline.options().depth, 8);
        EXPECT_EQ(pipeline.options().memory_budget, budget);
    }
}

struct table : sluice::constant<word> {};

auto with_table() {
    return sluice::make_pipeline()
        .copy_in<table>()
        .copy_in<source>()
        .compute<sluice::reads<table, source>, sluice::writes<result>>(
            [](sluice::chunk c, in_span, in_span from, out_span to) { mix_body(c, from, to); })
        .copy_out<result>();
}

TEST(MemoryBudget, CountsConstantsAndKeepsTheOverlap) {
    device_heap device;
    auto pipeline = with_table().use_memory(device.resource()).build({.memory_budget = 1'000'000});
    const words in = noise(100'000);
    words out(in.size());
    const auto run_with = [&](const words& constant) {
        pipeline.run(sluice::from<table>(constant), sluice::from<source>(in),
                     sluice::to<result>(out));
    };
    run_with(words(10));
    EXPECT_ERROR("exceed the memory_budget of 1000000", run_with(words(250'001)));
    run_with(words(200'000));
    EXPECT_EQ(out, mixed(in));
    EXPECT_LE(device.peak, 1'000'000U);
    EXPECT_EQ(pipeline.options().depth, 8);
}

TEST(MemoryBudget, SaysWhatItTakesToStageAConstant) {
    auto pipeline = with_table().build({.memory_budget = 30'000});
    const words in = noise(1000);
    const std::vector<int> rows{3, 1};
    words out(in.size());
    EXPECT_ERROR("32768 of them stage constants",
                 pipeline.run(sluice::from<table>(sluice::indexed(in, rows, 1)),
                              sluice::from<source>(in), sluice::to<result>(out)));
}

TEST(MemoryBudget, LowersTheDepthForAGivenChunkOrRefuses) {
    constexpr std::size_t slot = 2 * 1024 * sizeof(word);
    EXPECT_EQ(
        simple(mix_body).build({.chunk_items = 1024, .memory_budget = 2 * slot}).options().depth,
        2);
    const auto too_deep = [] {
        (void)simple(mix_body).build({.depth = 3, .chunk_items = 1024, .memory_budget = 2 * slot});
    };
    EXPECT_ERROR("24576 bytes of device memory exceed the memory_budget of 16384", too_deep());
    EXPECT_KIND(out_of_memory, too_deep());
    EXPECT_ERROR("memory_budget is negative",
                 simple(mix_body).build({.memory_budget = static_cast<std::size_t>(-4096)}));
}

TEST(MemoryBudget, HoldsWhileTuning) {
    device_heap device;
    simple_pipeline pipeline =
        simple(mix_body).use_memory(device.resource()).build({.memory_budget = 100'000});
    sluice::pinned_buffer<word> in = pinned_copy(noise(20'000)), out(20'000);
    const sluice::options best = pipeline.tune(sluice::from<source>(in), sluice::to<result>(out));
    EXPECT_EQ(best.memory_budget, 100'000U);
    EXPECT_LE(device.peak, 100'000U);
}

} // namespace memory_resource_test
