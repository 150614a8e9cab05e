#pragma once

// The workload and its memory, in plain CUDA. Nothing in baselines/ uses sluice.

#include <harness/harness.hpp>

#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <span>
#include <thread>
#include <vector>

namespace plain {

using bench::must;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;

/// A chain of multiply-adds, whose length sets how long a kernel takes.
__host__ __device__ inline float chain(float x, int steps) {
    for (int step = 0; step < steps; ++step) x = fmaf(x, 0.99999F, 0.001F);
    return x;
}

inline unsigned blocks_for(std::size_t count) { return static_cast<unsigned>((count + 255) / 256); }

static __global__ void chain_kernel(const float* in, float* out, std::size_t count, int steps) {
    const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) out[i] = chain(in[i], steps);
}

inline void launch_chain(const float* in, float* out, std::size_t count, int steps,
                         cudaStream_t on) {
    chain_kernel<<<blocks_for(count), 256, 0, on>>>(in, out, count, steps);
}

inline void copy_floats(float* to, const float* from, std::size_t count, cudaStream_t on) {
    must(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, on));
}

using floats = std::unique_ptr<float[], cudaError_t (*)(void*)>;

inline floats device_floats(std::size_t count) {
    float* memory = nullptr;
    must(cudaMalloc(&memory, count * sizeof(float)));
    return {memory, &cudaFree};
}

inline floats pinned_floats(std::size_t count) {
    float* memory = nullptr;
    must(cudaMallocHost(&memory, count * sizeof(float)));
    return {memory, &cudaFreeHost};
}

struct stream {
    cudaStream_t handle = nullptr;

    stream() { must(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
    stream(const stream&) = delete;
    stream& operator=(const stream&) = delete;
    ~stream() { cudaStreamDestroy(handle); }
    operator cudaStream_t() const { return handle; }
    void sync() const { must(cudaStreamSynchronize(handle)); }
};

struct event {
    cudaEvent_t handle = nullptr;

    event() { must(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming)); }
    event(const event&) = delete;
    event& operator=(const event&) = delete;
    ~event() { cudaEventDestroy(handle); }
    operator cudaEvent_t() const { return handle; }
};

/// Calls `work(first, end)` for equal shares of `count`, on all cores.
template <class Work>
void on_all_cores(std::size_t count, Work work) {
    const std::size_t cores = count < mib ? 1 : std::thread::hardware_concurrency();
    std::vector<std::jthread> threads;
    threads.reserve(cores);
    for (std::size_t i = 0; i < cores; ++i)
        threads.emplace_back(work, count * i / cores, count * (i + 1) / cores);
}

/// The input repeats after this many elements: a prime, so that no two chunks look alike.
inline constexpr std::size_t period = 10007;

inline float input_at(std::size_t i) { return static_cast<float>(i % period) / 64; }

inline void fill_input(std::span<float> input) {
    on_all_cores(input.size(), [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) input[i] = input_at(i);
    });
}

inline void poison(std::span<float> output) {
    on_all_cores(output.size(), [&](std::size_t first, std::size_t end) {
        std::memset(&output[first], 0xff, (end - first) * sizeof(float));
    });
}

/// The processor's results for one period: `function(i)` for each element.
template <class Function>
std::vector<float> one_period(Function function) {
    std::vector<float> expected(period);
    for (std::size_t i = 0; i < period; ++i) expected[i] = function(i);
    return expected;
}

inline bool repeats(std::span<const float> output, const std::vector<float>& expected) {
    std::atomic<bool> same = true;
    on_all_cores(output.size(), [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i)
            if (output[i] != expected[i % period]) same = false;
    });
    return same;
}

/// One input and output, and the chain's length.
struct job {
    std::span<const float> in;
    std::span<float> out;
    int steps;
    std::vector<float> expected =
        one_period([this](std::size_t i) { return chain(input_at(i), steps); });

    /// A rival that is checked against the processor, every element.
    bench::rival rival(std::string name, std::function<void()> run) const {
        return {std::move(name), std::move(run), [this] { poison(out); },
                [this] { return repeats(out, expected); }};
    }
};

/// The length of chain for which the kernel alone takes as long as the upload alone.
inline int balanced_steps() {
    static const int steps = [] {
        const std::size_t count = 64 * mib / sizeof(float);
        const floats host = pinned_floats(count), in = device_floats(count),
                     out = device_floats(count);
        fill_input({host.get(), count});
        const stream on;
        const double upload = bench::median_seconds(9, [&] {
            copy_floats(in.get(), host.get(), count, on);
            on.sync();
        });
        double guess = 2000;
        for (int round = 0; round < 3; ++round)
            guess *= upload / bench::median_seconds(9, [&] {
                         launch_chain(in.get(), out.get(), count, static_cast<int>(guess), on);
                         on.sync();
                     });
        return static_cast<int>(guess);
    }();
    return steps;
}

/// The fastest of `candidates` by `run(candidate)`: all are timed once, and the best four again.
template <class Candidate, class Run>
Candidate sweep(const std::vector<Candidate>& candidates, int rounds, Run run) {
    std::vector<std::pair<double, Candidate>> ranked;
    const auto rank = [&](int times) {
        for (auto& [seconds, candidate] : ranked)
            seconds = bench::median_seconds(times, [&, tried = candidate] { run(tried); });
        std::sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.first < b.first; });
    };
    for (const Candidate& candidate : candidates) ranked.emplace_back(0, candidate);
    rank(std::max(1, rounds / 8));
    ranked.resize(std::min<std::size_t>(4, ranked.size()));
    rank(rounds / 2);
    return ranked[0].second;
}

/// Enough rounds for a steady median, without minutes for the large sizes. On a shared link a
/// median of nine can move by 3%, which is all that the tightest target allows.
inline int rounds_for(std::size_t bytes) {
    return bytes >= gib ? 25 : bytes >= 16 * mib ? 41 : 301;
}

} // namespace plain
