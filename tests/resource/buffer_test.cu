#include <support/testing.hpp>

#include <cstdio>
#include <limits>
#include <span>
#include <thread>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace buffer_test {

using words = std::vector<std::uint32_t>;

template <class From, class To>
concept copies = requires(sluice::stream_ref on, From&& from, To&& to) {
    sluice::copy(on, std::forward<From>(from), std::forward<To>(to), sluice::call_site{});
};
static_assert(copies<std::vector<int>&, sluice::device_buffer<int>&>);
static_assert(copies<std::span<const int>, sluice::device_span<int>>);
static_assert(!copies<std::vector<int>, sluice::device_buffer<int>&>);
static_assert(!copies<sluice::device_buffer<int>&, std::vector<int>>);
static_assert(!copies<std::vector<float>&, sluice::device_buffer<int>&>);
static_assert(!copies<std::vector<int>&, const sluice::device_buffer<int>&>);
static_assert(!std::is_convertible_v<sluice::pinned_span<int>, sluice::device_span<int>>);
static_assert(!std::is_convertible_v<sluice::device_span<const int>, sluice::device_span<int>>);

TEST(Buffer, ALateDownloadOutlivesItsDeviceBuffer) {
    const words values = support::noise(4096);
    const sluice::memory_pool pool;
    const sluice::stream own, late;
    for (const bool ordered : {false, true}) {
        const auto allocate = [&] {
            return ordered ? sluice::device_buffer<std::uint32_t>(own, values.size(), pool)
                           : sluice::device_buffer<std::uint32_t>(values.size());
        };
        sluice::pinned_buffer<std::uint32_t> result(values.size());
        {
            auto dropped = allocate();
            sluice::copy(own, values, dropped);
            own.sync();
            support::stall(late, 0.02);
            sluice::copy(late, dropped, result);
        }
        auto poisoned = allocate();
        sluice::fill(own, poisoned, 0xdeadbeef);
        own.sync();
        late.sync();
        EXPECT_EQ(support::to_vector(result), values);
    }
}

TEST(Buffer, PinnedMemoryOutlivesItsPendingCopy) {
    // The larger size comes from huge pages, which the runtime's free would not wait for.
    for (const std::size_t count : {std::size_t{100}, std::size_t{1} << 20}) {
        const words values = support::noise(count);
        const sluice::stream stream;
        sluice::device_buffer<std::uint32_t> device(count);
        try {
            const auto source = support::pinned_copy(values);
            support::stall(stream, 0.02);
            sluice::copy(stream, source, device);
            throw std::logic_error("leaving");
        } catch (const std::logic_error&) {
            EXPECT_EQ(support::download(device), values);
        }
    }
}

TEST(Buffer, AssignmentWaitsForCopiesOnManyShortLivedStreams) {
    const words values = support::noise(20);
    auto source = support::pinned_copy(values);
    std::vector<sluice::device_buffer<std::uint32_t>> targets;
    for (int i = 0; i < 20; ++i) {
        const sluice::stream stream;
        support::stall(stream, 0.002);
        sluice::copy(stream, source, targets.emplace_back(values.size()));
    }
    source = {};
    for (const auto& target : targets) EXPECT_EQ(support::download(target), values);
}

TEST(Buffer, APoolCountsWhatIsTakenFromIt) {
    const sluice::memory_pool pool;
    const sluice::stream stream;
    {
        const sluice::device_buffer<char> taken(stream, 1 << 20, pool);
        EXPECT_EQ(pool.bytes_in_use(), 1U << 20);
    }
    stream.sync();
    EXPECT_EQ(pool.bytes_in_use(), 0U);
}

TEST(Buffer, RefusesImpossibleSizes) {
    const std::size_t huge = std::numeric_limits<std::size_t>::max() / 4 + 2;
    EXPECT_ERROR("overflows", sluice::device_buffer<float>{huge});
    EXPECT_ERROR("overflows", sluice::pinned_buffer<float>{huge});
    EXPECT_ERROR("do not fit in device memory", sluice::device_buffer<char>{std::size_t{1} << 46});
    EXPECT_TRUE(sluice::device_buffer<char>{0}.empty());
    EXPECT_TRUE(sluice::pinned_buffer<char>{0}.empty());
}

struct alignas(8192) page {
    char bytes[8192];
};

TEST(Buffer, AlignsAnyElement) {
    const sluice::stream stream;
    const auto offset = [](const auto& range) {
        return reinterpret_cast<std::uintptr_t>(range.data()) % alignof(page);
    };
    for (const std::size_t count : {1, 3, 600}) {
        // They move the next allocation off its alignment.
        const sluice::device_buffer<char> before(1), ordered_before(stream, 1);
        const sluice::pinned_buffer<char> pinned_before(1);
        sluice::device_buffer<page> plain(count), ordered(stream, count);
        sluice::pinned_buffer<page> pinned(count);
        std::vector<page, sluice::pinned_allocator<page>> allocated(count);
        EXPECT_EQ(offset(plain) + offset(ordered) + offset(pinned) + offset(allocated), 0U);

        allocated.back().bytes[8191] = 7;
        sluice::copy(stream, allocated, plain);
        sluice::copy(stream, plain, ordered);
        sluice::copy(stream, ordered, pinned);
        stream.sync();
        EXPECT_EQ(pinned[count - 1].bytes[8191], 7);
    }
}

TEST(Copy, RefusesUnequalLengths) {
    const sluice::stream stream;
    const std::vector<int> three(3);
    sluice::device_buffer<int> four(4);
    EXPECT_ERROR("3 elements and the destination 4", sluice::copy(stream, three, four));
}

struct triple {
    char a, b, c;
    bool operator==(const triple&) const = default;
};

TEST(Fill, RepeatsAnyElementAndNoFurther) {
    const sluice::stream stream;
    for (const std::size_t count : {0, 1, 2, 7, 1000}) {
        sluice::device_buffer<triple> device(count + 1);
        sluice::fill(stream, device, {9, 9, 9});
        sluice::fill(stream, device.span().first(count), {1, 1, 3});
        stream.sync();
        std::vector<triple> expected(count, {1, 1, 3});
        expected.push_back({9, 9, 9});
        EXPECT_TRUE(support::download(device) == expected) << count;
    }
}

template <class Range>
sluice::detail::memory_kind kind_of(const Range& range) {
    sluice::detail::location found;
    sluice::throw_if_failed(
        sluice::detail::api::locate(range.data(), range.size() * sizeof range[0], found));
    return found.kind;
}

constexpr auto pinned = sluice::detail::memory_kind::pinned;
constexpr auto pageable = sluice::detail::memory_kind::pageable;

TEST(PinnedAllocator, GivesAVectorPinnedMemoryAsItGrows) {
    std::vector<int, sluice::pinned_allocator<int>> values{1, 2, 3};
    EXPECT_EQ(kind_of(values), pinned);
    values.resize(2 << 20, 7);
    EXPECT_EQ(kind_of(values), pinned);
    EXPECT_EQ(values[2] + values.back(), 10);
}

TEST(Buffer, IsSeenToBePinnedFromAThreadThatHasMadeNoCallYet) {
    const sluice::pinned_buffer<int> buffer(100);
    std::thread([&] { EXPECT_EQ(kind_of(buffer), pinned); }).join();
}

TEST(HostRegistration, AnOverlapIsRefusedAndHarmsNothing) {
    std::vector<char> memory(1 << 20);
    const std::span first = std::span(memory).first(600'000);
    {
        const sluice::host_registration registered(first);
        EXPECT_ERROR("must not overlap",
                     sluice::host_registration{std::span(memory).subspan(300'000)});
        EXPECT_EQ(kind_of(first), pinned);
        EXPECT_EQ(kind_of(memory), pageable);
        EXPECT_EQ(sluice::detail::api::take_last_error(), 0);
        const sluice::stream stream;
        support::stall(stream, 0);
        stream.sync();
    }
    EXPECT_EQ(kind_of(first), pageable);
}

#if defined(__linux__)
TEST(HostRegistration, TakesAReadOnlyMapping) {
    const words values = support::noise(4096);
    const std::size_t bytes = values.size() * sizeof values[0];
    std::FILE* file = std::tmpfile();
    ASSERT_EQ(std::fwrite(values.data(), 1, bytes, file), bytes);
    std::fflush(file);
    void* mapping = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    ASSERT_NE(mapping, MAP_FAILED);
    {
        const std::span view(static_cast<const std::uint32_t*>(mapping), values.size());
        const sluice::host_registration registered(view);
        EXPECT_EQ(kind_of(view), pinned);
        const sluice::stream stream;
        sluice::device_buffer<std::uint32_t> device(values.size());
        sluice::copy(stream, view, device);
        stream.sync();
        EXPECT_EQ(support::download(device), values);
    }
    munmap(mapping, bytes);
    std::fclose(file);
}
#endif

} // namespace buffer_test
