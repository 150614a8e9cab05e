#pragma once

#include <cstddef>
#include <filesystem>
#include <iterator>

namespace support {

/// Needs Linux.
inline std::ptrdiff_t threads_in_process() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

} // namespace support
