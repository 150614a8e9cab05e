#pragma once

#include <sluice/detail/config.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace SLUICE_NAMESPACE::detail {

/// Jobs in order of arrival, handed out a part at a time. One thread adds, and any may claim.
///
/// It has no lock: sixteen threads claim a part every microsecond or two, and a lock that they
/// once queue for stays contended, which halves the speed of staging.
template <class Job>
class job_queue {
public:
    static constexpr std::size_t capacity = 1024;

    struct part {
        Job* of = nullptr; ///< Null if there was none.
        std::size_t index = 0;
    };

    bool empty() const noexcept { return next_.load() == end_.load(); }
    bool full() const noexcept { return end_.load() - next_.load() > (capacity - 1) * one_job; }

    /// It must not be full. A job has at least one part, and fewer than 2^24.
    void add(Job& job, std::size_t parts) noexcept {
        const position end = end_.load(std::memory_order_relaxed);
        entry_at(end).job.store(&job, std::memory_order_relaxed);
        entry_at(end).parts.store(parts, std::memory_order_relaxed);
        end_.store(end + one_job);
    }

    part claim() noexcept {
        for (position next = next_.load(); next != end_.load();) {
            // The entry may be overwritten meanwhile, but only once `next_` has moved on.
            const entry& place = entry_at(next);
            const part found{place.job.load(std::memory_order_relaxed), next % one_job};
            const bool is_last = found.index + 1 == place.parts.load(std::memory_order_relaxed);
            if (next_.compare_exchange_weak(next,
                                            is_last ? next - found.index + one_job : next + 1))
                return found;
        }
        return {};
    }

private:
    /// The jobs before it times `one_job`, plus the parts before it in its job. It may wrap.
    using position = std::uint64_t;
    static constexpr position one_job = position{1} << 24;

    struct entry {
        std::atomic<Job*> job;
        std::atomic<std::size_t> parts;
    };

    entry& entry_at(position where) noexcept { return ring_[where / one_job % capacity]; }

    alignas(64) std::atomic<position> next_{0};
    alignas(64) std::atomic<position> end_{0};
    entry ring_[capacity];
};

} // namespace SLUICE_NAMESPACE::detail
