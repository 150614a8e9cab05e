#pragma once

// Data for one-way copies, in plain CUDA. Each word tells which position it came from, so a kernel
// can check where it has arrived.

#include <baselines/plain_cuda.cuh>

#include <cstdint>
#include <numeric>
#include <random>

namespace plain {

using word = std::uint32_t;
using tally = unsigned long long;

inline constexpr word spoiled = ~word{0};

__host__ __device__ inline word word_at(std::size_t position) {
    return static_cast<word>(position) * 2654435761U + 1;
}

inline void fill_words(std::span<word> words, std::size_t start = 0) {
    on_all_cores(words.size(), [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) words[i] = word_at(start + i);
    });
}

template <class T>
using cuda_array = std::unique_ptr<T[], cudaError_t (*)(void*)>;

template <class T>
cuda_array<T> device_array(std::size_t count) {
    T* memory = nullptr;
    must(cudaMalloc(&memory, count * sizeof(T)));
    return {memory, &cudaFree};
}

template <class T>
cuda_array<T> on_device(const std::vector<T>& values) {
    cuda_array<T> copy = device_array<T>(values.size());
    must(cudaMemcpy(copy.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    must(cudaDeviceSynchronize());
    return copy;
}

inline void copy_words(std::span<const word> from, word* to, cudaStream_t on) {
    must(cudaMemcpyAsync(to, from.data(), from.size_bytes(), cudaMemcpyDefault, on));
}

enum class memory { pageable, pinned, device };

inline constexpr std::size_t gib_of_words = gib / sizeof(word);

/// A GiB that lasts as long as the program, since cases share it.
inline std::span<word> allocate_gib(memory kind) {
    word* words = nullptr;
    if (kind == memory::pageable) words = new word[gib_of_words];
    if (kind == memory::pinned) must(cudaMallocHost(&words, gib));
    if (kind == memory::device) must(cudaMalloc(&words, gib));
    return {words, gib_of_words};
}

inline void spoil(std::span<word> words, memory kind) {
    if (kind == memory::device) {
        must(cudaMemset(words.data(), 0xff, words.size_bytes()));
        return must(cudaDeviceSynchronize());
    }
    on_all_cores(words.size(), [&](std::size_t first, std::size_t end) {
        std::ranges::fill(words.subspan(first, end - first), spoiled);
    });
}

/// A GiB of `word_at(0)`, `word_at(1)` and so on, made at its first use.
inline std::span<const word> source(memory kind) {
    static std::span<word> made[3];
    std::span<word>& words = made[static_cast<int>(kind)];
    if (!words.empty()) return words;
    words = allocate_gib(kind);
    if (kind == memory::device)
        must(cudaMemcpy(words.data(), source(memory::pinned).data(), gib, cudaMemcpyDefault));
    else
        fill_words(words);
    return words;
}

/// A GiB to write to, whose pages have been touched.
inline std::span<word> target(memory kind) {
    static std::span<word> made[3];
    std::span<word>& words = made[static_cast<int>(kind)];
    if (words.empty()) spoil(words = allocate_gib(kind), kind);
    return words;
}

/// Where some words came from: the positions from `start` on, or else the rows `picks`.
struct origin {
    std::size_t start = 0;
    const std::uint32_t* picks = nullptr; ///< In device memory.
    std::size_t width = 1;
};

static __global__ void count_right_kernel(const word* words, std::size_t count, origin from,
                                          tally* right) {
    const std::size_t first = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    tally change = first == 0 ? count : 0;
    for (std::size_t i = first; i < count; i += std::size_t{gridDim.x} * blockDim.x) {
        const std::size_t position = from.picks != nullptr
                                         ? from.picks[i / from.width] * from.width + i % from.width
                                         : from.start + i;
        if (words[i] != word_at(position)) --change;
    }
    if (change != 0) atomicAdd(right, change);
}

/// Adds the number of right words to `*right`. All three are in device memory.
inline void count_right(const word* words, std::size_t count, origin from, tally* right,
                        cudaStream_t on) {
    count_right_kernel<<<std::min(blocks_for(count), 2048U), 256, 0, on>>>(words, count, from,
                                                                           right);
}

/// Counts the right words in device memory, in the order of a stream.
class checker {
public:
    void add(const word* words, std::size_t count, origin from, cudaStream_t on) const {
        count_right(words, count, from, right_.get(), on);
    }

    /// Waits for the device, and returns the count since the last call.
    tally take() const {
        tally right = 0;
        must(cudaDeviceSynchronize());
        must(cudaMemcpy(&right, right_.get(), sizeof right, cudaMemcpyDefault));
        must(cudaMemset(right_.get(), 0, sizeof right));
        must(cudaDeviceSynchronize());
        return right;
    }

private:
    cuda_array<tally> right_ = on_device(std::vector<tally>(1));
};

/// The first `count` of a shuffle of the numbers below `limit`.
inline std::vector<std::uint32_t> shuffled(std::size_t limit, std::size_t count,
                                           unsigned seed = 1) {
    std::vector<std::uint32_t> order(limit);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand(seed));
    order.resize(count);
    return order;
}

/// "The link": one copy of so many words between pinned and device memory, or one for each GiB.
inline bench::rival link(std::size_t count, bool up, const stream& on) {
    const std::span<const word> from = source(up ? memory::pinned : memory::device);
    word* const to = target(up ? memory::device : memory::pinned).data();
    return {"link", [=, &on] {
                for (std::size_t done = 0; done < count; done += from.size())
                    copy_words(from.first(std::min(from.size(), count - done)), to, on);
                on.sync();
            }};
}

} // namespace plain
