#include <support/testing.hpp>

#include <type_traits>

namespace stream_test {

// An event that was never recorded cannot be made, so it cannot be waited for.
static_assert(!std::is_default_constructible_v<sluice::event>);
static_assert(!std::is_default_constructible_v<sluice::timed_event>);
static_assert(!std::is_default_constructible_v<sluice::event_ref>);
static_assert(!std::is_constructible_v<sluice::event_ref, std::nullptr_t>);
static_assert(!std::is_constructible_v<sluice::stream_ref, int>);
static_assert(!std::is_constructible_v<sluice::stream_ref, std::nullptr_t>);
static_assert(!std::is_copy_constructible_v<sluice::stream>);
static_assert(std::is_nothrow_move_constructible_v<sluice::stream>);
static_assert(!std::is_copy_constructible_v<sluice::event>);

struct twice {
    float* values;
    SLUICE_HOST_DEVICE void operator()(std::size_t i) const { values[i] *= 2; }
};

TEST(Stream, AnEventCarriesALateUploadToAnotherStream) {
    const sluice::stream a, b;
    auto host = support::pinned_copy(std::vector<float>{1, 2, 3});
    sluice::device_buffer<float> device(3);
    support::stall(a, 0.01);
    sluice::copy(a, host, device);
    b.wait(a.record());
    sluice::for_each(b, 3, twice{device.data()});
    sluice::copy(b, device, host);
    b.sync();
    EXPECT_EQ(support::to_vector(host), (std::vector<float>{2, 4, 6}));
}

TEST(Stream, IsNotReadyUntilItsWorkIsDone) {
    const sluice::stream stream;
    support::gate gate(stream);
    const sluice::event after = stream.record();
    EXPECT_FALSE(stream.ready());
    EXPECT_FALSE(after.ready());
    gate.open();
    after.sync();
    EXPECT_TRUE(after.ready());
    for (int i = 0; i < 200; ++i) {
        stream.sync();
        ASSERT_TRUE(stream.ready());
    }
}

TEST(Stream, KeepsItsPriority) {
    EXPECT_EQ(sluice::stream().priority().value, 0);
    EXPECT_EQ(sluice::stream(sluice::priority{-1}).priority().value, -1);
}

TEST(Stream, HandlesPassThroughMoveReleaseAndAdopt) {
    sluice::stream first;
    const sluice::native_stream handle = first.get();
    sluice::stream second = std::move(first);
    const sluice::stream third = sluice::stream::adopt(second.release());
    EXPECT_EQ(second.get(), nullptr);
    EXPECT_EQ(third.get(), handle);

    const sluice::stream_ref foreign(handle);
    EXPECT_EQ(foreign.device(), sluice::current_device());
    const sluice::event adopted = sluice::event::adopt(foreign.record().release());
    adopted.sync();
    EXPECT_TRUE(adopted.ready());
}

TEST(Stream, WorkOutlivesItsStream) {
    auto value = support::pinned_copy(std::vector<float>{21});
    const sluice::event done = [&] {
        const sluice::stream stream;
        support::stall(stream, 0.01);
        sluice::for_each(stream, 1, twice{value.data()});
        return stream.record();
    }();
    done.sync();
    EXPECT_EQ(value[0], 42);
}

TEST(TimedEvent, SpansTheWorkBetweenTwo) {
    const sluice::stream stream;
    const sluice::timed_event start = stream.record_timed();
    support::stall(stream, 0.01);
    EXPECT_GE(stream.record_timed().seconds_since(start), 0.009);
}

TEST(Error, CarriesCodeOperationAndCallSite) {
    const int line = __LINE__ + 2;
    try {
        sluice::throw_if_failed(2, "my allocation");
        FAIL();
    } catch (const sluice::error& error) {
        EXPECT_EQ(error.code(), 2);
        EXPECT_STREQ(error.operation(), "my allocation");
        EXPECT_EQ(error.where().line, line);
        EXPECT_TRUE(support::mentions(error.where().file, "stream_test.cu"));
        EXPECT_TRUE(support::mentions(error.what(), "out of memory"));
        EXPECT_FALSE(error.is_fatal());
    }
}

TEST(Error, SaysWhatToDoAboutNoGpuAndAnOldDriver) {
#if defined(SLUICE_HIP_BACKEND)
    EXPECT_ERROR("check rocminfo", sluice::throw_if_failed(100));
#else
    EXPECT_ERROR("check nvidia-smi", sluice::throw_if_failed(100));
#endif
    EXPECT_ERROR("install a newer driver", sluice::throw_if_failed(35));
}

TEST(DeviceGuard, RefusesAMissingDeviceAndLeavesNoErrorBehind) {
    EXPECT_ERROR("selecting a device", sluice::device_guard{sluice::device_count()});
    EXPECT_EQ(sluice::current_device(), 0);
    EXPECT_EQ(sluice::detail::api::take_last_error(), 0);
}

} // namespace stream_test
