#pragma once

#include <sluice/engine/user_callback.hpp>
#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

/// What a kernel's body is told. It enqueues its work on `stream`, and waits for nothing.
struct task_launch {
    stream_ref stream;
    int sms = 0;            ///< The SMs that it may occupy.
    std::size_t offset = 0; ///< The first item to do; 0 unless the task is splittable.
    std::size_t items = 1;  ///< How many to do; 1 unless the task is splittable.
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail {

template <class Body>
concept kernel_task_body =
    std::is_move_constructible_v<Body> && std::is_invocable_v<Body&, const task_launch&>;

template <class Body>
concept host_task_body = std::is_move_constructible_v<Body> && std::is_invocable_v<Body&>;

using task_function = user_callback<void(const task_launch&)>;

/// What a task does when its turn comes.
struct task_work {
    std::shared_ptr<const task_function> body{}; ///< Shared by a graph and its schedules.
    std::size_t copied_bytes = 0;
};

} // namespace SLUICE_NAMESPACE::detail
