#pragma once

// Prefetching by hand: a ring of slots and events, and threads that stage pageable memory.

#include <baselines/pageable.cuh>
#include <baselines/words.cuh>

namespace plain {

/// Three slots on the device. A slot is filled on the ring's stream, and used on the caller's.
class hand_ring {
public:
    static constexpr std::size_t depth = 3;

    explicit hand_ring(std::size_t slot_words)
        : slot_words_(slot_words), slots_(device_array<word>(depth * slot_words)) {}

    /// `fill(i, slot, stream)` enqueues the upload of chunk i. `use(i, slot)` enqueues on `user`.
    template <class Fill, class Use>
    void run(std::size_t chunks, cudaStream_t user, Fill fill, Use use) const {
        const auto upload = [&](std::size_t i) {
            if (i >= chunks) return;
            must(cudaStreamWaitEvent(copies_, released_[i % depth]));
            fill(i, slot(i), copies_.handle);
            must(cudaEventRecord(ready_[i % depth], copies_));
        };
        for (std::size_t i = 0; i + 1 < depth; ++i) upload(i);
        for (std::size_t i = 0; i < chunks; ++i) {
            must(cudaStreamWaitEvent(user, ready_[i % depth]));
            use(i, slot(i));
            must(cudaEventRecord(released_[i % depth], user));
            upload(i + depth - 1);
        }
    }

private:
    word* slot(std::size_t i) const { return slots_.get() + i % depth * slot_words_; }

    std::size_t slot_words_;
    cuda_array<word> slots_;
    stream copies_;
    event ready_[depth], released_[depth];
};

/// Uploads rows of pageable memory through pinned slots, with a thread on each core.
class hand_gather {
public:
    hand_gather() {
        for (std::size_t thread = 1; thread < cores_; ++thread)
            threads_.emplace_back([this, thread] {
                for (turn_.arrive_and_wait(); share_; turn_.arrive_and_wait()) {
                    share_(thread);
                    turn_.arrive_and_wait();
                }
            });
    }
    hand_gather(const hand_gather&) = delete;
    hand_gather& operator=(const hand_gather&) = delete;
    ~hand_gather() {
        share_ = nullptr;
        turn_.arrive_and_wait();
    }

    /// `row(i)` is the address of row i.
    template <class Row>
    void upload(word* to, std::size_t rows, std::size_t width, Row row, cudaStream_t on) {
        const std::size_t most = slot_words / width;
        for (std::size_t first = 0; first < rows; first += most, next_ = (next_ + 1) % depth) {
            const std::size_t count = std::min(most, rows - first);
            float* const slot = slots_.get() + next_ * slot_words;
            must(cudaEventSynchronize(copied_[next_]));
            share_ = [&](std::size_t thread) {
                for (std::size_t i = thread; i < count; i += cores_)
                    copy_past_cache(slot + i * width,
                                    reinterpret_cast<const float*>(row(first + i)), width);
            };
            turn_.arrive_and_wait();
            share_(0);
            turn_.arrive_and_wait();
            copy_floats(reinterpret_cast<float*>(to + first * width), slot, count * width, on);
            must(cudaEventRecord(copied_[next_], on));
        }
    }

private:
    static constexpr std::size_t depth = 4;
    static constexpr std::size_t slot_words = 20 * mib / sizeof(word);

    const std::size_t cores_ = std::thread::hardware_concurrency();
    floats slots_ = huge_pinned_floats(depth * slot_words);
    event copied_[depth];
    std::size_t next_ = 0;
    std::function<void(std::size_t)> share_;
    std::barrier<> turn_{static_cast<std::ptrdiff_t>(cores_)};
    std::vector<std::jthread> threads_;
};

} // namespace plain
