#pragma once

#include <sluice/exec/doorbell.hpp>
#include <sluice/exec/job.hpp>
#include <sluice/exec/job_queue.hpp>
#include <sluice/resource/error.hpp>
#include <sluice/support/arithmetic.hpp>
#include <sluice/support/list.hpp>
#include <sluice/support/thread.hpp>

#include <atomic>

namespace sluice::detail::inline SLUICE_ABI {

/// Threads for host steps. They start when first needed, and sleep when there is no work.
class worker_pool {
public:
    worker_pool() = default;
    worker_pool(const worker_pool&) = delete;
    worker_pool& operator=(const worker_pool&) = delete;
    ~worker_pool() { stop(); }

    /// Makes room for `jobs` unfinished ones. Call it before `hire`, while there are none.
    void reserve(int jobs) {
        if (jobs <= lesser(callbacks_.capacity(), copies_.capacity())) return;
        stop(); // An idle worker may be looking at the queues.
        callbacks_.reserve(jobs);
        copies_.reserve(jobs);
    }

    /// Has at least `count` workers. @throws error if the system allows fewer than `needed`.
    void hire(int count, int needed) {
        while (threads_.size() < count) {
            if (threads_.push_back({}).start(&worker_pool::serve, this)) continue;
            threads_.resize(threads_.size() - 1);
            if (threads_.size() >= needed) return;
            refuse("run", "the system refuses a worker thread; raise its limit on threads");
        }
    }

    /// Ends the threads. No job may be unfinished.
    void stop() noexcept {
        stopping_.store(true);
        work_.ring();
        threads_.clear();
        stopping_.store(false);
    }

    /// One thread at a time may submit.
    void submit(job& added) noexcept {
        // A lone copy is done sooner by the driver than by a worker that must be woken.
        const int wakes = added.is_callback || added.pieces > 1 ? 1 : 0;
        added.restart();
        (added.is_callback ? callbacks_ : copies_).add(added, added.pieces);
        work_.ring(wakes);
    }

    /// Runs one piece of a copy on the calling thread, if there is one.
    bool help() noexcept { return run(copies_.claim()); }

    /// Counts the calling thread as one that works for this pool's runs.
    void enlist() const noexcept { employer() = this; }
    bool owns_this_thread() const noexcept { return employer() == this; }

    /// Rung whenever a job is done.
    doorbell& finished() noexcept { return finished_; }

private:
    using queue = job_queue<job>;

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
            if (pool.serve_one()) continue;
            const double start = now();
            while (pool.work_.rings() == seen && now() - start < spin_seconds) {
                spin_pause();
                if (now() - start > spin_seconds / 10) sched_yield();
            }
            if (pool.work_.rings() == seen) pool.work_.sleep(seen);
        }
    }

    bool serve_one() noexcept {
        queue::piece taken = callbacks_.claim();
        if (taken.of == nullptr) taken = copies_.claim();
        // Each worker wakes two more, which spares the driver the cost of waking them all.
        if (taken.of != nullptr && !(callbacks_.empty() && copies_.empty())) work_.wake(2);
        return run(taken);
    }

    bool run(queue::piece taken) noexcept {
        if (taken.of == nullptr) return false;
        if (taken.of->run(taken.index)) finished_.ring();
        return true;
    }

    queue callbacks_;
    queue copies_;
    alignas(64) doorbell work_;
    alignas(64) doorbell finished_;
    std::atomic<bool> stopping_{false};
    list<thread> threads_;
};

} // namespace sluice::detail::inline SLUICE_ABI
