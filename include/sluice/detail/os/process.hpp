#pragma once

#include <sluice/detail/config.hpp>

#include <cstddef>
#include <cstdio>
#include <memory>

#if defined(SLUICE_DETAIL_POSIX)
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
#endif

namespace SLUICE_NAMESPACE::detail {

#if defined(SLUICE_DETAIL_POSIX)

inline int process_id() noexcept { return getpid(); }

inline void call_in_forked_children(void (*function)()) noexcept {
    pthread_atfork(nullptr, nullptr, function);
}

inline bool is_terminal(std::FILE* stream) noexcept { return isatty(fileno(stream)) != 0; }

inline std::size_t physical_memory_bytes() noexcept {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
           static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

/// A function of a shared library that the process has loaded already, or null.
inline void* loaded_function(const char* library, const char* name) noexcept {
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle != nullptr ? dlsym(handle, name) : nullptr;
}

#else

// Without fork, a process never meets another's objects.
inline int process_id() noexcept { return 1; }
inline void call_in_forked_children(void (*)()) noexcept {}

// The standard library can tell neither. The size is the host back end's capacity.
inline bool is_terminal(std::FILE*) noexcept { return false; }
inline std::size_t physical_memory_bytes() noexcept { return std::size_t{16} << 30; }

inline void* loaded_function(const char*, const char*) noexcept { return nullptr; }

#endif

/// Remembers the process that made it: after a fork, threads and handles belong to the parent.
class process_mark {
public:
    bool forked() const noexcept { return process_id() != maker_; }

private:
    int maker_ = process_id();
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

} // namespace SLUICE_NAMESPACE::detail
