#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>
#include <cstdio>

#include <pthread.h>
#include <unistd.h>

namespace SLUICE_NAMESPACE::detail {

inline int process_id() noexcept { return getpid(); }

/// Remembers the process that made it: after a fork, threads and handles belong to the parent.
class process_mark {
public:
    bool forked() const noexcept { return getpid() != maker_; }

private:
    pid_t maker_ = getpid();
};

inline void call_in_forked_children(void (*function)()) noexcept {
    pthread_atfork(nullptr, nullptr, function);
}

inline bool is_terminal(std::FILE* stream) noexcept { return isatty(fileno(stream)) != 0; }

inline std::size_t physical_memory_bytes() noexcept {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
           static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace SLUICE_NAMESPACE::detail
