// The code of the manual's page on porting.

#include <support/testing.hpp>

#include <sluice/pipeline.hpp>

#include <algorithm>
#include <span>

// The loop by hand leaves out its checks, to be short, and HIP's results are [[nodiscard]].
#if defined(__HIP__)
#pragma clang diagnostic ignored "-Wunused-result"
#endif

namespace porting_gpu_test {

__global__ void negate(const float* in, float* out, std::size_t n) {
    if (const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] = -in[i];
}

unsigned blocks(std::size_t n) { return static_cast<unsigned>((n + 255) / 256); }

void by_hand(std::span<const float> input, std::span<float> output) {
    constexpr std::size_t chunk = 1 << 18, slots = 3;
    cudaStream_t up, work, down;
    cudaEvent_t loaded[slots], computed[slots], stored[slots];
    float *in[slots], *out[slots];
    for (cudaStream_t* s : {&up, &work, &down}) cudaStreamCreateWithFlags(s, cudaStreamNonBlocking);
    for (std::size_t s = 0; s < slots; ++s) {
        for (cudaEvent_t* e : {&loaded[s], &computed[s], &stored[s]}) cudaEventCreate(e);
        for (float** memory : {&in[s], &out[s]}) cudaMalloc(memory, chunk * sizeof(float));
    }
    for (std::size_t at = 0; at < input.size(); at += chunk) {
        const std::size_t s = at / chunk % slots, n = std::min(chunk, input.size() - at);
        cudaStreamWaitEvent(up, computed[s]);
        cudaMemcpyAsync(in[s], &input[at], n * sizeof(float), cudaMemcpyDefault, up);
        cudaEventRecord(loaded[s], up);
        cudaStreamWaitEvent(work, loaded[s]);
        cudaStreamWaitEvent(work, stored[s]);
        negate<<<blocks(n), 256, 0, work>>>(in[s], out[s], n);
        cudaEventRecord(computed[s], work);
        cudaStreamWaitEvent(down, computed[s]);
        cudaMemcpyAsync(&output[at], out[s], n * sizeof(float), cudaMemcpyDefault, down);
        cudaEventRecord(stored[s], down);
    }
    cudaStreamSynchronize(down);
    // Then destroy all of it, and check every call above.
    for (std::size_t s = 0; s < slots; ++s) {
        for (cudaEvent_t e : {loaded[s], computed[s], stored[s]}) cudaEventDestroy(e);
        for (float* memory : {in[s], out[s]}) cudaFree(memory);
    }
    for (cudaStream_t s : {up, work, down}) cudaStreamDestroy(s);
}

using sluice::device_span, sluice::reads, sluice::writes;

struct values : sluice::buffer<float> {};
struct negated : sluice::buffer<float> {};

void ported(std::span<const float> input, std::span<float> output) {
    const auto body = [](sluice::chunk c, device_span<const float> in, device_span<float> out) {
        negate<<<blocks(in.size()), 256, 0, c.stream>>>(in.data(), out.data(), in.size());
    };
    sluice::make_pipeline()
        .copy_in<values>()
        .compute<reads<values>, writes<negated>>(body)
        .copy_out<negated>()
        .build()
        .run(sluice::from<values>(input), sluice::to<negated>(output));
}

TEST(Manual, APortGivesWhatTheLoopGave) {
    const std::vector<float> input = support::noise<float>(1'500'000);
    std::vector<float> first(input.size(), 1), second(input.size(), 2);
    by_hand(input, first);
    ported(input, second);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(second.back(), -input.back());
    EXPECT_TRUE(first == second);
}

} // namespace porting_gpu_test
