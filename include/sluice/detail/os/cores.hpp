#pragma once

#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/detail/support/text.hpp>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include <sched.h>

namespace SLUICE_NAMESPACE::detail {

/// The leading positive numbers of a small file; 0 for each that is absent, "max" or -1.
struct leading_numbers {
    long first = 0;
    long second = 0;

    leading_numbers(const char* directory, const char* name) {
        std::FILE* file = std::fopen(format("%s/%s", directory, name).c_str(), "re");
        if (file == nullptr) return;
        char line[64] = {};
        if (std::fgets(line, sizeof line, file) != nullptr) {
            char* rest = nullptr;
            first = std::max(0L, std::strtol(line, &rest, 10));
            second = std::max(0L, std::strtol(rest, nullptr, 10));
        }
        std::fclose(file);
    }
};

/// The cores that one control group allows, of version 2 or 1.
inline int cores_of_group(const char* directory) {
    leading_numbers quota(directory, "cpu.max");
    if (quota.first == 0) {
        quota.first = leading_numbers(directory, "cpu.cfs_quota_us").first;
        if (quota.first != 0) quota.second = leading_numbers(directory, "cpu.cfs_period_us").first;
    }
    if (quota.first == 0 || quota.second == 0) return INT_MAX;
    return static_cast<int>(std::min<long>(INT_MAX, divide_up(quota.first, quota.second)));
}

/// The tightest CPU quota of the groups listed in `membership` and of their ancestors.
inline int cores_by_quota(const char* membership, const char* mount) {
    std::FILE* file = std::fopen(membership, "re");
    if (file == nullptr) return INT_MAX;
    int cores = INT_MAX;
    char line[4096];
    while (std::fgets(line, sizeof line, file) != nullptr) {
        const bool unified = std::strncmp(line, "0::", 3) == 0;
        const bool legacy =
            std::strstr(line, ":cpu,") != nullptr || std::strstr(line, "cpu:") != nullptr;
        char* const group = std::strchr(line, '/');
        if (!(unified || legacy) || group == nullptr) continue;
        for (char* cut = group + std::strcspn(group, "\n"); cut != nullptr;
             cut = std::strrchr(group, '/')) {
            *cut = '\0';
            const std::string directory = format("%s%s%s", mount, unified ? "" : "/cpu", group);
            cores = std::min(cores, cores_of_group(directory.c_str()));
        }
    }
    std::fclose(file);
    return cores;
}

/// The cores that the affinity mask and the container's quota leave to the calling thread.
inline int usable_cores() {
    cpu_set_t masks[8] = {}; // room for 8,192 processors
    const int by_mask =
        sched_getaffinity(0, sizeof masks, masks) == 0 ? CPU_COUNT_S(sizeof masks, masks) : 1;
    return std::max(1, std::min(by_mask, cores_by_quota("/proc/self/cgroup", "/sys/fs/cgroup")));
}

} // namespace SLUICE_NAMESPACE::detail
