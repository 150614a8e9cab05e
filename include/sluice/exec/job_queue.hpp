#pragma once

#include <sluice/support/list.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sluice::detail {

/// Jobs in order of arrival, handed out a piece at a time. One thread adds, and any may claim.
///
/// It has no lock: sixteen threads claim a piece every microsecond or two, and a lock that they
/// once queue for stays contended, which halves the speed of staging.
template <class Job>
class job_queue {
public:
    struct piece {
        Job* of = nullptr; ///< Null if there was none.
        std::size_t index = 0;
    };

    int capacity() const noexcept { return ring_.size(); }

    /// Makes room for `jobs` at once. The queue must be empty, and no thread may be claiming.
    void reserve(int jobs) {
        int size = 1;
        while (size < jobs) size *= 2;
        ring_.resize(size);
    }

    /// There must be room. A job has at least one piece, and fewer than 2^24.
    void add(Job& job, std::size_t pieces) noexcept {
        const position end = end_.load(std::memory_order_relaxed);
        entry& place = entry_at(end);
        __atomic_store_n(&place.job, &job, __ATOMIC_RELAXED);
        __atomic_store_n(&place.pieces, pieces, __ATOMIC_RELAXED);
        end_.store(end + one_job);
    }

    bool empty() const noexcept { return next_.load() == end_.load(); }

    piece claim() noexcept {
        for (position next = next_.load(); next != end_.load();) {
            // The entry may be overwritten meanwhile, but only once `next_` has moved on.
            const entry& place = entry_at(next);
            const piece found{__atomic_load_n(&place.job, __ATOMIC_RELAXED), next % one_job};
            const bool is_last =
                found.index + 1 == __atomic_load_n(&place.pieces, __ATOMIC_RELAXED);
            if (next_.compare_exchange_weak(next,
                                            is_last ? next - found.index + one_job : next + 1))
                return found;
        }
        return {};
    }

private:
    /// The jobs before it times `one_job`, plus the pieces before it in its job. It may wrap.
    using position = std::uint64_t;
    static constexpr position one_job = position{1} << 24;

    struct entry {
        Job* job = nullptr;
        std::size_t pieces = 0;
    };

    entry& entry_at(position where) noexcept {
        return ring_[static_cast<int>(where / one_job % static_cast<position>(ring_.size()))];
    }

    alignas(64) std::atomic<position> next_{0};
    alignas(64) std::atomic<position> end_{0};
    list<entry> ring_;
};

} // namespace sluice::detail
