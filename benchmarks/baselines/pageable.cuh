#pragma once

// Hand-written schedules for pageable memory.

#include <baselines/plain_cuda.cuh>

#include <barrier>
#include <cstdint>
#include <cstdlib>

#include <sys/mman.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace plain {

/// cudaMemcpy, the kernel, and cudaMemcpy.
class pageable_serial {
public:
    explicit pageable_serial(const job& work)
        : work_(work), in_(device_floats(work.in.size())), out_(device_floats(work.in.size())) {}

    void run() const {
        must(cudaMemcpy(in_.get(), work_.in.data(), work_.in.size_bytes(), cudaMemcpyHostToDevice));
        launch_chain(in_.get(), out_.get(), work_.in.size(), work_.steps, nullptr);
        must(cudaMemcpy(work_.out.data(), out_.get(), work_.in.size_bytes(),
                        cudaMemcpyDeviceToHost));
    }

private:
    const job& work_;
    floats in_, out_;
};

#if defined(__x86_64__)

inline constexpr std::size_t floats_in_line = 64 / sizeof(float);

/// `to` starts a cache line, and `count` fills whole ones.
__attribute__((target("avx"))) inline void stream_with_avx(float* to, const float* from,
                                                           std::size_t count) {
    // The processor's own prefetching stops at each page's end.
    constexpr std::size_t ahead = 8 * kib / sizeof(float);
    for (std::size_t i = 0; i < count; i += floats_in_line) {
        __builtin_prefetch(from + i + ahead, 0, 2);
        _mm256_stream_ps(to + i, _mm256_loadu_ps(from + i));
        _mm256_stream_ps(to + i + 8, _mm256_loadu_ps(from + i + 8));
    }
}

inline void stream_with_sse(float* to, const float* from, std::size_t count) {
    for (std::size_t i = 0; i < count; i += 4) _mm_stream_ps(to + i, _mm_loadu_ps(from + i));
}

#endif

inline void copy_past_cache(float* to, const float* from, std::size_t count) {
    std::size_t i = 0;
#if defined(__x86_64__)
    for (; i < count && reinterpret_cast<std::uintptr_t>(to + i) % 64 != 0; ++i) to[i] = from[i];
    const std::size_t in_lines = (count - i) / floats_in_line * floats_in_line;
    const auto stream_lines = __builtin_cpu_supports("avx") ? stream_with_avx : stream_with_sse;
    stream_lines(to + i, from + i, in_lines);
    _mm_sfence();
    i += in_lines;
#endif
    std::memcpy(to + i, from + i, (count - i) * sizeof(float));
}

/// Pinned memory in huge pages, where the system grants them.
inline floats huge_pinned_floats(std::size_t count) {
    constexpr std::size_t page = 2 * mib;
    const std::size_t bytes = (count * sizeof(float) + page - 1) / page * page;
    void* const memory = std::aligned_alloc(page, bytes);
    bench::insist(memory != nullptr, "no memory for the slots");
    madvise(memory, bytes, MADV_HUGEPAGE);
    std::memset(memory, 0, bytes);
    must(cudaHostRegister(memory, bytes, cudaHostRegisterDefault));
    return {static_cast<float*>(memory), [](void* pinned) {
                const cudaError_t result = cudaHostUnregister(pinned);
                std::free(pinned);
                return result;
            }};
}

/// A thread on each core, with two small pinned slots in huge pages, and non-temporal stores. The
/// threads stay alive between runs.
class hand_staged {
public:
    static constexpr std::size_t largest_slot = 8 * mib / sizeof(float);

    explicit hand_staged(const job& work)
        : work_(work), threads_(std::thread::hardware_concurrency()),
          pinned_(huge_pinned_floats(threads_ * 4 * largest_slot)),
          device_(device_floats(threads_ * 4 * largest_slot)),
          turn_(static_cast<std::ptrdiff_t>(threads_) + 1) {
        for (std::size_t i = 0; i < threads_; ++i) workers_.emplace_back([this, i] { serve(i); });
    }
    hand_staged(const hand_staged&) = delete;
    hand_staged& operator=(const hand_staged&) = delete;
    ~hand_staged() {
        slot_ = 0;
        turn_.arrive_and_wait();
    }

    /// `slot` is in elements.
    void run(std::size_t slot) {
        slot_ = slot;
        next_ = 0;
        turn_.arrive_and_wait();
        turn_.arrive_and_wait();
    }

    /// The best slot from 256 KiB to 8 MiB.
    std::size_t tune() {
        std::vector<std::size_t> slots;
        for (std::size_t slot = 256 * kib / sizeof(float); slot <= largest_slot; slot *= 2)
            slots.push_back(slot);
        return sweep(slots, rounds_for(work_.in.size_bytes()),
                     [this](std::size_t slot) { run(slot); });
    }

private:
    void serve(std::size_t thread) {
        const stream streams[2];
        for (turn_.arrive_and_wait(); slot_ != 0; turn_.arrive_and_wait()) {
            take_chunks(thread, streams);
            turn_.arrive_and_wait();
        }
    }

    void take_chunks(std::size_t thread, const stream (&streams)[2]) {
        const std::size_t total = work_.in.size();
        std::span<float> pending[2];
        for (std::size_t side = 0;; side = 1 - side) {
            const std::size_t base = (thread * 2 + side) * 2 * slot_;
            float *const host_in = &pinned_[base], *const host_out = host_in + slot_;
            float *const in = &device_[base], *const out = in + slot_;
            if (!pending[side].empty()) {
                streams[side].sync();
                copy_past_cache(pending[side].data(), host_out, pending[side].size());
                pending[side] = {};
            }
            const std::size_t at = next_.fetch_add(slot_);
            if (at >= total) {
                if (pending[1 - side].empty()) return;
                continue;
            }
            pending[side] = work_.out.subspan(at, std::min(slot_, total - at));
            const std::size_t count = pending[side].size();
            copy_past_cache(host_in, &work_.in[at], count);
            copy_floats(in, host_in, count, streams[side]);
            launch_chain(in, out, count, work_.steps, streams[side]);
            copy_floats(host_out, out, count, streams[side]);
        }
    }

    const job& work_;
    std::size_t threads_;
    floats pinned_, device_;
    std::size_t slot_ = 0;
    std::atomic<std::size_t> next_ = 0;
    std::barrier<> turn_;
    std::vector<std::jthread> workers_;
};

} // namespace plain
