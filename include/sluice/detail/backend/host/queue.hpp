#pragma once

#include <sluice/detail/os/futex.hpp>
#include <sluice/detail/os/thread.hpp>
#include <sluice/detail/support/clock.hpp>

#include <mutex>
#include <new>

namespace SLUICE_NAMESPACE::detail::emulated {

/// A point in a queue, which the queue's thread passes once.
struct queue_point {
    const futex_word* flag = nullptr; ///< Null for a point that has always been passed.
    std::uint32_t number = 0;

    bool passed() const noexcept {
        return flag == nullptr || covers(flag->load(std::memory_order_acquire));
    }
    void wait() const noexcept {
        while (flag != nullptr) {
            const std::uint32_t seen = flag->load(std::memory_order_acquire);
            if (covers(seen)) return;
            futex_wait(*flag, seen);
        }
    }
    bool covers(std::uint32_t seen) const noexcept {
        return static_cast<std::int32_t>(seen - number) >= 0;
    }
};

/// Runs work in order on a thread of its own.
///
/// So that ThreadSanitizer reports a missing wait, it adds no order that CUDA would not give: the
/// issuer releases work to the thread and acquires nothing back, each point has a flag of its own,
/// and all counters are relaxed. Queues are reused and never freed, so points need no reference
/// count, which would order its holders.
class queue {
public:
    queue() : thread_(start_thread(callback<void()>([this] { serve(); }))) {
        if (!thread_.joinable()) throw std::bad_alloc();
    }

    void push(callback<void()> work) {
        const std::scoped_lock lock(push_mutex_);
        append(new node{std::move(work)});
    }

    queue_point push_point() {
        const std::scoped_lock lock(push_mutex_);
        const std::uint32_t number = ++points_;
        futex_word* const flag = &flags_[number % flag_count];
        append(new node{{}, flag, number});
        return {flag, number};
    }

    bool idle() const noexcept { return backlog() == 0; }

    /// True if all work so far is done; unlike `push_point`, it need not wait for the thread.
    bool acquire_if_idle() {
        if (!idle()) return false;
        push_point().wait();
        return true;
    }

private:
    struct node {
        callback<void()> work;
        futex_word* flag = nullptr; ///< A point's, instead of work.
        std::uint32_t number = 0;
        std::atomic<node*> next{nullptr};
    };

    static constexpr std::uint32_t flag_count = 1024;
    static constexpr std::uint32_t longest_backlog = 8192;

    std::uint32_t backlog() const noexcept {
        const std::uint32_t finished = finished_.load(std::memory_order_relaxed);
        return issued_.load(std::memory_order_relaxed) - finished;
    }

    void append(node* added) {
        while (backlog() > longest_backlog) sleep_for(100e-6);
        issued_.fetch_add(1, std::memory_order_relaxed);
        last_->next.store(added, std::memory_order_release);
        last_ = added;
        epoch_.fetch_add(1, std::memory_order_release);
        futex_wake(epoch_);
    }

    void serve() {
        for (;;) {
            const std::uint32_t seen = epoch_.load(std::memory_order_acquire);
            node* const next = first_->next.load(std::memory_order_acquire);
            if (next == nullptr) {
                futex_wait(epoch_, seen);
                continue;
            }
            delete first_;
            first_ = next;
            if (next->work) next->work();
            next->work = {};
            // Counted first, so that whoever sees the point passed finds the queue idle.
            finished_.fetch_add(1, std::memory_order_relaxed);
            if (next->flag == nullptr) continue;
            next->flag->store(next->number, std::memory_order_release);
            futex_wake(*next->flag);
        }
    }

    std::mutex push_mutex_;
    node* first_ = new node;
    node* last_ = first_;
    std::uint32_t points_ = 0;
    futex_word flags_[flag_count] = {};
    futex_word epoch_{0};
    std::atomic<std::uint32_t> issued_{0};
    std::atomic<std::uint32_t> finished_{0};
    std::jthread thread_;
};

} // namespace SLUICE_NAMESPACE::detail::emulated
