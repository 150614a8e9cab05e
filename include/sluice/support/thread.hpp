#pragma once

// Threads straight on POSIX and futexes. <thread> and <mutex> add over a second to every nvcc run,
// and std::atomic::wait shares counters between waiters, which hides races from ThreadSanitizer.

#include <sluice/support/clock.hpp>

#include <atomic>
#include <climits>
#include <cstdint>

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sluice::detail {

using futex_word = std::atomic<std::uint32_t>;

inline constexpr double forever = -1;

/// Sleeps while `word` holds `seen`. It may return early, and it orders no memory.
inline void futex_wait(const futex_word& word, std::uint32_t seen,
                       double seconds = forever) noexcept {
    const timespec limit = to_timespec(seconds);
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, seconds < 0 ? nullptr : &limit, nullptr, 0);
}

inline void futex_wake(const futex_word& word, int sleepers = INT_MAX) noexcept {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, sleepers, nullptr, nullptr, 0);
}

/// Lends the core to its sibling hardware thread for a moment, inside a spin.
inline void spin_pause() noexcept {
#if defined(__x86_64__)
    asm volatile("pause; pause; pause; pause");
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

class mutex {
public:
    mutex() = default;
    mutex(const mutex&) = delete;
    mutex& operator=(const mutex&) = delete;
    ~mutex() = default;

    void lock() noexcept {
        // Holders keep it for nanoseconds; sleeping for it costs tens of microseconds.
        for (int tries = 0; tries < 64; ++tries) {
            if (pthread_mutex_trylock(&native_) == 0) return;
            spin_pause();
        }
        pthread_mutex_lock(&native_);
    }
    void unlock() noexcept { pthread_mutex_unlock(&native_); }

private:
    pthread_mutex_t native_ = PTHREAD_MUTEX_INITIALIZER;
};

class locked {
public:
    explicit locked(mutex& held) noexcept : held_(held) { held_.lock(); }
    locked(const locked&) = delete;
    locked& operator=(const locked&) = delete;
    ~locked() { held_.unlock(); }

private:
    mutex& held_;
};

/// Remembers the process that made it: after a fork, threads and handles belong to the parent.
class process_mark {
public:
    bool forked() const noexcept { return getpid() != maker_; }

private:
    pid_t maker_ = getpid();
};

/// A thread that is joined on destruction.
class thread {
public:
    thread() = default;
    thread(thread&& other) noexcept : native_(other.native_), running_(other.running_) {
        other.running_ = false;
    }
    thread& operator=(thread&& other) noexcept {
        join();
        native_ = other.native_;
        running_ = other.running_;
        other.running_ = false;
        return *this;
    }
    ~thread() { join(); }

    /// False if the system refuses another thread.
    [[nodiscard]] bool start(void* (*entry)(void*), void* argument) noexcept {
        running_ = pthread_create(&native_, nullptr, entry, argument) == 0;
        return running_;
    }

    void join() noexcept {
        if (running_) pthread_join(native_, nullptr);
        running_ = false;
    }

private:
    pthread_t native_{};
    bool running_ = false;
};

} // namespace sluice::detail
