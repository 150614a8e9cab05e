#pragma once

#include <sluice/exec/doorbell.hpp>
#include <sluice/resource/error.hpp>
#include <sluice/support/arithmetic.hpp>
#include <sluice/support/list.hpp>
#include <sluice/support/thread.hpp>
#include <sluice/trace/recorder.hpp>

#include <atomic>
#include <exception>

namespace sluice::detail::inline SLUICE_ABI {

/// A host step whose waits are satisfied, so that no worker ever waits for another.
struct job {
    void (*work)(void* context, job& self, std::size_t piece) = nullptr;
    void* context = nullptr;
    step_instance what{};
    std::size_t pieces = 1;   ///< Different threads may run them at once.
    bool is_callback = false; ///< The user's code: it may take long, so the driver leaves it alone.

    // The pool's, until it says that the job is done.
    std::size_t claimed = 0;
    std::size_t unfinished = 0;
    job* next = nullptr;
    std::exception_ptr thrown{};
    host_interval when{};
    int done = 0;

    bool is_done() const noexcept { return __atomic_load_n(&done, __ATOMIC_ACQUIRE) != 0; }
};

/// Threads for host steps. They start when first needed, and sleep when there is no work.
class worker_pool {
public:
    worker_pool() = default;
    worker_pool(const worker_pool&) = delete;
    worker_pool& operator=(const worker_pool&) = delete;
    ~worker_pool() { stop(); }

    /// Has at least `count` workers. @throws error if the system allows fewer than `needed`.
    void hire(int count, int needed) {
        while (threads_.size() < count) {
            if (threads_.push_back({}).start(&worker_pool::serve, this)) continue;
            threads_.resize(threads_.size() - 1);
            if (threads_.size() >= needed) return;
            refuse("run", "the system refuses a worker thread; raise its limit on threads");
        }
    }

    int size() const noexcept { return threads_.size(); }

    /// Ends the threads. No job may be unfinished.
    void stop() noexcept {
        stopping_.store(true);
        work_.ring();
        threads_.clear();
        stopping_.store(false);
    }

    void submit(job& added) {
        added.claimed = 0;
        added.unfinished = added.pieces;
        added.next = nullptr;
        added.thrown = nullptr;
        added.when = {};
        added.done = 0;
        {
            const locked lock(mutex_);
            queue& line = added.is_callback ? callbacks_ : copies_;
            (line.first != nullptr ? line.last->next : line.first) = &added;
            line.last = &added;
        }
        // A lone copy is done sooner by the driver than by a worker that must be woken.
        work_.ring(added.is_callback || added.pieces > 1 ? 1 : 0);
    }

    /// Runs one piece of a copy on the calling thread, if there is one.
    bool help() { return run_one(false); }

    /// Counts the calling thread as one that works for this pool's runs.
    void enlist() const noexcept { employer() = this; }
    bool owns_this_thread() const noexcept { return employer() == this; }

    /// Rung whenever a job is done.
    doorbell& finished() noexcept { return finished_; }

private:
    struct queue {
        job* first = nullptr;
        job* last = nullptr;
    };

    static const worker_pool*& employer() noexcept {
        static thread_local const worker_pool* pool = nullptr;
        return pool;
    }

    static void* serve(void* argument) {
        // Longer than the gaps within a run, and short enough not to count between runs.
        constexpr double spin_seconds = 200e-6;
        auto& pool = *static_cast<worker_pool*>(argument);
        pool.enlist();
        for (;;) {
            const std::uint32_t seen = pool.work_.rings();
            if (pool.stopping_.load()) return nullptr;
            if (pool.run_one(true)) continue;
            const double start = now();
            while (pool.work_.rings() == seen && now() - start < spin_seconds) {
                spin_pause();
                if (now() - start > spin_seconds / 10) sched_yield();
            }
            if (pool.work_.rings() == seen) pool.work_.sleep(seen);
        }
    }

    bool run_one(bool callbacks_too) {
        job* taken = nullptr;
        std::size_t piece = 0;
        bool more = false;
        {
            const locked lock(mutex_);
            queue& line = callbacks_too && callbacks_.first != nullptr ? callbacks_ : copies_;
            taken = line.first;
            if (taken == nullptr) return false;
            piece = taken->claimed++;
            if (taken->claimed == taken->pieces) line.first = taken->next;
            more = callbacks_.first != nullptr || copies_.first != nullptr;
        }
        // Each worker wakes two more, which spares the driver the cost of waking them all.
        if (more && callbacks_too) work_.ring(2);

        const double start = now();
        std::exception_ptr thrown;
        try {
            taken->work(taken->context, *taken, piece);
        } catch (...) {
            thrown = std::current_exception();
        }
        finish_piece(*taken, start, thrown);
        return true;
    }

    void finish_piece(job& whole, double start, std::exception_ptr& thrown) noexcept {
        const double end = now();
        {
            const locked lock(mutex_);
            if (!whole.thrown) whole.thrown.swap(thrown);
            host_interval& when = whole.when;
            when = {when.end == 0 ? start : lesser(when.start, start), greater(when.end, end),
                    when.busy + end - start};
            if (--whole.unfinished != 0) return;
        }
        __atomic_store_n(&whole.done, 1, __ATOMIC_RELEASE);
        finished_.ring();
    }

    mutex mutex_;
    queue callbacks_;
    queue copies_;
    alignas(64) doorbell work_;
    alignas(64) doorbell finished_;
    std::atomic<bool> stopping_{false};
    list<thread> threads_;
};

} // namespace sluice::detail::inline SLUICE_ABI
