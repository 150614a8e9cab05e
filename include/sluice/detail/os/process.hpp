#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>
#include <cstdio>
#include <memory>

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

/// Leaves an object alone in a forked child, which has none of the threads that it would wait for.
struct delete_unless_forked {
    process_mark maker;

    template <class T>
    void operator()(T* object) const noexcept {
        if (!maker.forked()) delete object;
    }
};

template <class T>
using process_ptr = std::unique_ptr<T, delete_unless_forked>;

inline void call_in_forked_children(void (*function)()) noexcept {
    pthread_atfork(nullptr, nullptr, function);
}

inline bool is_terminal(std::FILE* stream) noexcept { return isatty(fileno(stream)) != 0; }

inline std::size_t physical_memory_bytes() noexcept {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
           static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace SLUICE_NAMESPACE::detail
