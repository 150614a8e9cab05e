#pragma once

#include <sluice/dag/task_launch.hpp>
#include <sluice/engine/user_callback.hpp>

namespace SLUICE_NAMESPACE::detail {

struct audit_access;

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
