#pragma once

#include <sluice/support/clock.hpp>
#include <sluice/trace/recorder.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>

namespace sluice::detail::inline SLUICE_ABI {

/// A host step whose waits are satisfied, so that no worker ever waits for another.
///
/// Threads share it through atomic built-ins, since std::atomic cannot be kept in a `list`.
class job {
public:
    void (*work)(void* context, job& self, std::size_t piece) = nullptr;
    void* context = nullptr;
    step_instance what{};
    std::size_t pieces = 1;   ///< Different threads may run them at once.
    bool is_callback = false; ///< The user's code: it may take long, so the driver leaves it alone.

    /// Call it before any piece is run.
    void restart() noexcept {
        unfinished_ = pieces;
        start_ns_ = INT64_MAX;
        busy_ns_ = 0;
        thrown_ = nullptr;
        failed_ = done_ = false;
    }

    /// Ends a job that needs no thread.
    void skip() noexcept {
        restart();
        start_ns_ = end_ns_ = now_ns();
        done_ = true;
    }

    /// True if that completed the job, which its owner may then reuse at any moment.
    bool run(std::size_t piece) noexcept {
        const std::int64_t start = now_ns();
        try {
            work(context, *this, piece);
        } catch (...) {
            if (!__atomic_exchange_n(&failed_, true, __ATOMIC_RELAXED))
                thrown_ = std::current_exception();
        }
        note_time(start, now_ns());
        if (__atomic_sub_fetch(&unfinished_, 1, __ATOMIC_ACQ_REL) != 0) return false;
        end_ns_ = now_ns();
        __atomic_store_n(&done_, true, __ATOMIC_RELEASE);
        return true;
    }

    bool is_done() const noexcept { return __atomic_load_n(&done_, __ATOMIC_ACQUIRE); }

    /// Once it is done. @throws what a piece threw first.
    host_interval result() const {
        if (thrown_) std::rethrow_exception(thrown_);
        return {to_seconds(start_ns_), to_seconds(end_ns_), to_seconds(busy_ns_)};
    }

private:
    void note_time(std::int64_t start, std::int64_t end) noexcept {
        __atomic_add_fetch(&busy_ns_, end - start, __ATOMIC_RELAXED);
        std::int64_t earliest = __atomic_load_n(&start_ns_, __ATOMIC_RELAXED);
        while (start < earliest &&
               !__atomic_compare_exchange_n(&start_ns_, &earliest, start, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
    }

    std::size_t unfinished_ = 0;
    std::int64_t start_ns_ = 0;
    std::int64_t end_ns_ = 0;
    std::int64_t busy_ns_ = 0;
    std::exception_ptr thrown_;
    bool failed_ = false;
    bool done_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
