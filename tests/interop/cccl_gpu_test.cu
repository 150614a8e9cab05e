// Toolkits before 12.2 have neither of CCCL's views.
#if __has_include(<cuda/std/span>)

#include <sluice/interop/cccl.hpp>

#include <support/testing.hpp>

#if __has_include(<cuda/stream>)
#include <cuda/stream>
#else
#include <cuda/stream_ref>
#endif

namespace cccl_test {

__global__ void negate(cuda::std::span<int> values) {
    const sluice::device_span<int> same = sluice::as_device_span(values);
    if (threadIdx.x < same.size()) same[threadIdx.x] = -values[threadIdx.x];
}

TEST(Cccl, SpansConvertBothWaysAndTemporaryOnesBind) {
    const sluice::stream stream;
    sluice::pinned_buffer<int> host = support::pinned_copy(std::vector{1, 2, 3});
    sluice::device_buffer<int> device(3);

    const cuda::std::span<int> values = sluice::as_cuda_span(device.span());
    sluice::copy(stream, sluice::as_cuda_span(host.span()), values);
    negate<<<1, 32, 0, stream>>>(values);
    sluice::copy(stream, sluice::as_device_span(values),
                 sluice::as_pinned_span(cuda::std::span<int, 3>(host.data(), 3)));
    stream.sync();

    EXPECT_EQ(support::to_vector(host), (std::vector{-1, -2, -3}));
}

TEST(Cccl, StreamViewsConvertBothWays) {
    const sluice::stream stream;
    const cuda::stream_ref theirs(stream);
    const sluice::stream_ref ours = theirs;

    EXPECT_EQ(theirs.get(), stream.get());
    EXPECT_EQ(cuda::stream_ref(ours).get(), stream.get());
    EXPECT_EQ(ours.device(), stream.device());
}

} // namespace cccl_test

#endif
