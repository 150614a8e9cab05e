#pragma once

// The host's read rate, which no packing can beat: all cores sum pageable memory.

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

namespace plain {

/// `count` is a multiple of 8.
[[gnu::target_clones("avx512f", "avx2", "default")]] static std::uint64_t
sum_words(const std::int64_t* words, std::size_t count) {
    std::uint64_t sums[8] = {};
    for (std::size_t i = 0; i < count; i += 8) {
        __builtin_prefetch(words + i + 1024, 0, 2);
        for (std::size_t lane = 0; lane < 8; ++lane) sums[lane] += words[i + lane];
    }
    std::uint64_t sum = 0;
    for (const std::uint64_t lane : sums) sum += lane;
    return sum;
}

/// Its threads start before any timing, and take 2 MiB at a time, so none waits for a slow one.
class host_reader {
public:
    /// `words` are a multiple of 2 MiB.
    explicit host_reader(std::span<const std::int64_t> words) : words_(words) {
        for (unsigned i = 1; i < cores_; ++i)
            threads_.emplace_back([this] {
                for (turn_.arrive_and_wait(); !is_over_; turn_.arrive_and_wait()) read();
            });
    }

    ~host_reader() {
        is_over_ = true;
        turn_.arrive_and_wait();
    }

    std::uint64_t sum() {
        next_ = sum_ = 0;
        turn_.arrive_and_wait();
        read();
        return sum_;
    }

private:
    void read() {
        constexpr std::size_t share = (2 << 20) / sizeof(std::int64_t);
        for (std::size_t first = 0; (first = next_.fetch_add(share)) < words_.size();)
            sum_ += sum_words(&words_[first], share);
        turn_.arrive_and_wait();
    }

    std::span<const std::int64_t> words_;
    unsigned cores_ = std::thread::hardware_concurrency();
    std::barrier<> turn_{cores_};
    std::atomic<std::size_t> next_ = 0;
    std::atomic<std::uint64_t> sum_ = 0;
    bool is_over_ = false;
    std::vector<std::jthread> threads_;
};

} // namespace plain
