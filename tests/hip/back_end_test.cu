// Where the HIP back end differs from CUDA's. No other back end builds this.

#include <guest/program.hpp>
#include <sluice/dag.hpp>

#include <set>

namespace back_end_test {

using namespace support;
using namespace program;

TEST(Hip, PartitionsAreRefused) {
    EXPECT_ERROR("HIP has none, so leave the partition out", sluice::sm_partition::split(8));
}

TEST(Hip, ABadChannelDescriptorIsNotFatal) {
    EXPECT_FALSE(sluice::error("", 911, "").is_fatal());
    EXPECT_TRUE(sluice::error("", 719, "").is_fatal());
}

TEST(Hip, EachThreadsDefaultStreamHasAnIdOfItsOwn) {
    std::set<unsigned long long> ids;
    const auto note = [&](sluice::stream_ref on) {
        unsigned long long id = 0;
        sluice::throw_if_failed(api::stream_id(on, id));
        ids.insert(id);
    };
    const auto note_both = [&] {
        note(sluice::stream_ref(sluice::native_stream{}));
        note(per_thread_stream());
    };
    note_both();
    note_both();
    EXPECT_EQ(ids.size(), 2U);
    on_new_thread(note_both);
    on_new_thread(note_both);
    EXPECT_EQ(ids.size(), 4U);
}

// The next stream may get the handle, and so the id, of one that was destroyed with work left.
TEST(Hip, ABufferOutlivesTheCopyOfADestroyedStream) {
    const words values = noise(1000);
    sluice::pinned_buffer<word> late(values.size()), early(values.size());
    const sluice::stream home;
    const sluice::memory_pool pool;
    stall(home, 0);
    sluice::device_buffer<word> buffer(home, values.size(), pool);
    sluice::copy(home, values, buffer);
    home.sync();
    const sluice::event copied = [&] {
        const sluice::stream first;
        stall(first, 0.1);
        sluice::copy(first, buffer, late);
        return first.record();
    }();
    sluice::copy(sluice::stream(), buffer, early);
    buffer = {};
    home.sync();
    EXPECT_TRUE(copied.ready());
    EXPECT_EQ(to_vector(late), values);
}

TEST(Hip, ABufferOfTheNullStreamIsFreedInOrder) {
    const sluice::memory_pool pool;
    const sluice::stream_ref zero(sluice::native_stream{});
    stall(zero, 0);
    sluice::device_buffer<word> buffer(zero, 1000, pool);
    {
        const gate held(zero);
        sluice::fill(zero, buffer, 1);
        buffer = {};
        EXPECT_FALSE(zero.ready());
    }
    EXPECT_EQ(pool.bytes_in_use(), 0U);
}

TEST(Hip, MemoryIsPinnedOnlyToTheEndOfItsRegistration) {
    using sluice::detail::memory_kind;
    std::vector<char> memory(1 << 20);
    const sluice::host_registration half{std::span<char>(memory.data(), 1 << 19)};
    const auto kind_of = [&](std::size_t first, std::size_t bytes) {
        sluice::detail::location found;
        sluice::throw_if_failed(api::locate(&memory[first], bytes, found));
        return found.kind;
    };
    on_new_thread([&] { EXPECT_EQ(kind_of(100, 1000), memory_kind::pinned); });
    EXPECT_EQ(kind_of(100, 1 << 19), memory_kind::pageable);
    EXPECT_EQ(kind_of(3 << 18, 1000), memory_kind::pageable);
}

TEST(Hip, AHostFunctionKeepsItsPlaceInAStreamAndInAGraph) {
    const sluice::stream stream;
    sluice::pinned_buffer<word> value = pinned_copy(words{1});
    const out_span mapped(value.data(), 1);
    const auto enqueue = [&] {
        enqueue_mix(stream, mapped, mapped);
        sluice::throw_if_failed(
            api::launch_host(stream, [](void* at) { ++*static_cast<word*>(at); }, value.data()));
        enqueue_mix(stream, mapped, mapped);
    };
    enqueue();
    const sluice::graph graph = sluice::graph::capture(stream, enqueue);
    graph.launch(stream);
    graph.launch(stream);
    stream.sync();
    word expected = 1;
    for (int i = 0; i < 3; ++i) expected = mixed({mixed({expected})[0] + 1})[0];
    EXPECT_EQ(value[0], expected);
}

} // namespace back_end_test
