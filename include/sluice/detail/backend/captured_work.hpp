#pragma once

#include <sluice/detail/backend/status.hpp>

#include <cstdint>
#include <cstring>
#include <vector>

namespace SLUICE_NAMESPACE::detail {

/// Memory that a kernel can reach, as it was allocated or registered.
struct allocation_extent {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;

    bool operator==(const allocation_extent&) const = default;
};

/// An aligned word of a parameter, which may be a pointer.
struct parameter_word {
    std::uintptr_t value = 0;
    std::uintptr_t next = 0; ///< The word behind it, which in a span is the size.
    bool is_whole = false;   ///< It is a parameter by itself, and so holds no padding.
};

/// What a captured graph shows of itself.
struct captured_work {
    std::vector<parameter_word> words;
    std::vector<allocation_extent> allocations; ///< Those that it makes or frees itself.
    std::size_t nodes = 0;
    bool has_opaque_nodes = false; ///< Their parameters could not be read.
    bool is_repeatable = true;     ///< It neither calls the host, allocates nor frees.
    bool reads_pageable = false;
    bool writes_pageable = false;

    void add_parameter(const void* first, std::size_t bytes) {
        constexpr std::size_t width = sizeof(std::uintptr_t);
        for (std::size_t at = 0; at + width <= bytes; at += width) {
            std::uintptr_t pair[2] = {};
            std::memcpy(pair, static_cast<const char*>(first) + at,
                        at + 2 * width <= bytes ? 2 * width : width);
            if (pair[0] != 0) words.push_back({pair[0], pair[1], bytes == width});
        }
    }
};

} // namespace SLUICE_NAMESPACE::detail
