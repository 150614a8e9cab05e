#pragma once

#include <sluice/detail/config.hpp>

#include <dlfcn.h>

namespace SLUICE_NAMESPACE::detail {

/// A function of a shared library that the process has loaded already, or null.
inline void* loaded_function(const char* library, const char* name) noexcept {
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle != nullptr ? dlsym(handle, name) : nullptr;
}

} // namespace SLUICE_NAMESPACE::detail
