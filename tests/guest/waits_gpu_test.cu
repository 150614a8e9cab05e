#include <guest/program.hpp>

namespace waits_gpu_test {

using namespace support;

/// The share of `wait` that the process spends on a core.
template <class Wait>
double busy_share(Wait wait) {
    const double start = sluice::detail::now();
    const std::clock_t busy = std::clock();
    wait();
    return static_cast<double>(std::clock() - busy) / CLOCKS_PER_SEC /
           (sluice::detail::now() - start);
}

void wait_under_blocking_sync() {
    sluice::throw_if_failed(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    const sluice::stream stream;
    stall(stream, 0.5);
    EXPECT_LT(busy_share([&] { stream.record().sync(); }), 0.5);

    words data(10);
    simple_pipeline pipeline =
        simple([](sluice::chunk c, in_span, out_span) { stall(c.stream, 0.5); }).build();
    EXPECT_LT(busy_share([&] { run(pipeline, data, data); }), 0.5);
}

TEST(BlockingSync, WaitsLeaveTheCoreFree) { EXPECT_ALONE(wait_under_blocking_sync); }

} // namespace waits_gpu_test
