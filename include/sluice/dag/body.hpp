#pragma once

#include <sluice/resource/stream.hpp>
#include <sluice/support/callback.hpp>

#include <atomic>
#include <cstddef>
#include <type_traits>

namespace sluice::inline SLUICE_ABI {

/// What a kernel's body is told. It enqueues its work on `stream`, and waits for nothing.
struct task_launch {
    stream_ref stream;
    int sms = 0;            ///< The SMs that it may occupy.
    std::size_t offset = 0; ///< The first item to do; 0 unless the task is splittable.
    std::size_t items = 1;  ///< How many to do; 1 unless the task is splittable.
};

} // namespace sluice::inline SLUICE_ABI

namespace sluice::detail::inline SLUICE_ABI {

template <class Body>
concept kernel_task_body =
    std::is_move_constructible_v<Body> && std::is_invocable_v<Body&, const task_launch&>;

template <class Body>
concept host_task_body = std::is_move_constructible_v<Body> && std::is_invocable_v<Body&>;

/// A body, which may be move-only, shared by a graph and the schedules built from it.
class task_body {
public:
    using function = callback<void(const task_launch&)>;

    task_body() = default;
    explicit task_body(function body) : shared_(new counted{std::move(body)}) {}
    task_body(const task_body& other) noexcept : shared_(other.shared_) {
        if (shared_ != nullptr) shared_->owners.fetch_add(1, std::memory_order_relaxed);
    }
    task_body(task_body&& other) noexcept : shared_(std::exchange(other.shared_, nullptr)) {}
    task_body& operator=(task_body other) noexcept {
        std::swap(shared_, other.shared_);
        return *this;
    }
    ~task_body() {
        if (shared_ != nullptr && shared_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
            delete shared_;
    }

    void operator()(const task_launch& launch) const { shared_->body(launch); }

private:
    struct counted {
        function body;
        std::atomic<int> owners{1};
    };

    counted* shared_ = nullptr;
};

} // namespace sluice::detail::inline SLUICE_ABI
