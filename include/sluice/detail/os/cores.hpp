#pragma once

#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/detail/support/text.hpp>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>
#include <thread>

#if defined(SLUICE_DETAIL_LINUX)
#include <sched.h>
#endif

namespace SLUICE_NAMESPACE::detail {

#if defined(SLUICE_DETAIL_LINUX)

/// The text of a small file; empty if it cannot be read.
inline std::string read_small_file(const std::string& path) {
    std::string text(16 * kib, '\0');
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                               &std::fclose);
    text.resize(file ? std::fread(text.data(), 1, text.size(), file.get()) : 0);
    return text;
}

/// The cores that one control group allows, of version 2 or 1. No limit is "max" or -1.
inline int cores_of_group(const std::string& directory) {
    std::string limit = read_small_file(directory + "/cpu.max");
    if (limit.empty())
        limit = read_small_file(directory + "/cpu.cfs_quota_us") + " " +
                read_small_file(directory + "/cpu.cfs_period_us");
    char* rest = nullptr;
    const long quota = std::strtol(limit.c_str(), &rest, 10);
    const long period = std::strtol(rest, nullptr, 10);
    if (quota <= 0 || period <= 0) return INT_MAX;
    return static_cast<int>(std::min<long>(INT_MAX, divide_up(quota, period)));
}

/// The tightest CPU quota of the groups listed in `membership` and of their ancestors.
inline int cores_by_quota(const char* membership, const char* mount) {
    std::string lines = read_small_file(membership);
    int cores = INT_MAX;
    char* rest = lines.data();
    while (char* const line = strsep(&rest, "\n")) {
        const bool unified = std::strncmp(line, "0::", 3) == 0;
        const bool legacy =
            std::strstr(line, ":cpu,") != nullptr || std::strstr(line, "cpu:") != nullptr;
        char* const group = std::strchr(line, '/');
        if (!(unified || legacy) || group == nullptr) continue;
        for (char* cut = group + std::strlen(group); cut != nullptr;
             cut = std::strrchr(group, '/')) {
            *cut = '\0';
            cores = std::min(cores,
                             cores_of_group(format("%s%s%s", mount, unified ? "" : "/cpu", group)));
        }
    }
    return cores;
}

/// The cores that the affinity mask and the container's quota leave to the calling thread.
inline int usable_cores() {
    cpu_set_t masks[8] = {}; // room for 8,192 processors
    const int by_mask =
        sched_getaffinity(0, sizeof masks, masks) == 0 ? CPU_COUNT_S(sizeof masks, masks) : 1;
    return std::max(1, std::min(by_mask, cores_by_quota("/proc/self/cgroup", "/sys/fs/cgroup")));
}

#else

inline int usable_cores() {
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

#endif

} // namespace SLUICE_NAMESPACE::detail
