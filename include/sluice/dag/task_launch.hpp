#pragma once

#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

/// What a kernel's body is told. It enqueues its work on `stream`, and waits for nothing.
struct task_launch {
    stream_ref stream;      ///< Enqueue all of the task's work on it.
    int sms = 0;            ///< The SMs that it may occupy.
    std::size_t offset = 0; ///< The first item to do; 0 unless the task is splittable.
    std::size_t items = 1;  ///< How many to do; 1 unless the task is splittable.
};

} // namespace SLUICE_NAMESPACE
