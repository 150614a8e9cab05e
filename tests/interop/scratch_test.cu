#include <sluice/interop/cub.hpp>

#include <support/testing.hpp>

#include <cstdint>

namespace scratch_test {

/// The memory that an algorithm gets when it asks for `wanted` bytes.
void* borrow(sluice::stream_ref on, sluice::scratch& storage, std::size_t wanted) {
    void* given = nullptr;
    sluice::call_cub(on, storage, [&](void* memory, std::size_t& bytes) {
        if (memory == nullptr) bytes = wanted;
        EXPECT_EQ(bytes, wanted);
        given = memory;
        return 0;
    });
    return given;
}

TEST(Scratch, ServesSmallerCallsFromWhatItHas) {
    const sluice::stream stream;
    sluice::scratch storage;
    EXPECT_EQ(storage.size_bytes(), 0U);

    void* const first = borrow(stream, storage, 5000);
    const std::size_t held = storage.size_bytes();
    EXPECT_GE(held, 5000U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % 256, 0U);
    EXPECT_EQ(borrow(stream, storage, 5000), first);
    EXPECT_EQ(borrow(stream, storage, 1), first);
    EXPECT_EQ(storage.size_bytes(), held);
}

TEST(Scratch, GivesNoNullPointerForNoBytes) {
    sluice::scratch storage;
    EXPECT_NE(borrow(sluice::stream(), storage, 0), nullptr);
}

TEST(Scratch, HoldsLessThanFourTimesItsLargestCall) {
    const sluice::stream stream;
    sluice::scratch storage;
    for (std::size_t bytes = 1000; bytes < 100'000; bytes += 1000) {
        borrow(stream, storage, bytes);
        EXPECT_LT(storage.size_bytes(), 4 * bytes);
    }
}

TEST(Scratch, DoesNotLendMemoryTwiceAtOnce) {
    const sluice::stream stream;
    sluice::scratch storage;
    sluice::call_cub(stream, storage, [&](void* outer, std::size_t& bytes) {
        bytes = 100;
        EXPECT_NE(borrow(stream, storage, 100), outer);
        return 0;
    });
}

TEST(Scratch, ReportsAFailedAlgorithmAndKeepsItsMemory) {
    const sluice::stream stream;
    sluice::scratch storage;
    void* const first = borrow(stream, storage, 100);
    const auto fails = [](void*, std::size_t&) { return 1; };
    const auto fails_late = [](void* memory, std::size_t&) { return memory == nullptr ? 0 : 1; };

    EXPECT_ERROR("sizing a CUB algorithm failed", sluice::call_cub(stream, storage, fails));
    EXPECT_ERROR("sluice: a CUB algorithm failed", sluice::call_cub(stream, storage, fails_late));
    EXPECT_ERROR("overflows", borrow(stream, storage, SIZE_MAX));
    EXPECT_EQ(borrow(stream, storage, 100), first);
}

TEST(Scratch, ANullAlgorithmIsRefused) {
    const sluice::stream stream;
    sluice::scratch storage;
    int (*const algorithm)(void*, std::size_t&) = nullptr;
    EXPECT_ERROR("the algorithm is a null", sluice::call_cub(stream, storage, algorithm));
}

#if defined(SLUICE_HOST_BACKEND)
TEST(Scratch, KeepsEachDevicesMemoryApart) {
    const sluice::simulation machine({.devices = 2});
    const sluice::stream first;
    const sluice::stream second = [] {
        const sluice::device_guard guard(1);
        return sluice::stream();
    }();
    sluice::scratch storage;
    EXPECT_NE(borrow(first, storage, 100), borrow(second, storage, 100));
    EXPECT_EQ(sluice::current_device(), 0);
}
#endif

} // namespace scratch_test
