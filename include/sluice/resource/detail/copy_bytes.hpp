#pragma once

#include <sluice/resource/stream.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

inline void copy_bytes(native_stream on, void* to, const void* from, std::size_t bytes,
                       call_site where = call_site::current()) {
    if (bytes != 0) require(api::copy(on, to, from, bytes), "copy", where);
}

inline void set_bytes(native_stream on, void* to, int value, std::size_t bytes,
                      call_site where = call_site::current()) {
    if (bytes != 0) require(api::set_bytes(on, to, value, bytes), "fill", where);
}

/// Repeats the first `unit` bytes at `first` until there are `bytes`, by doubling.
inline void repeat_bytes(native_stream on, char* first, std::size_t unit, std::size_t bytes,
                         call_site where = call_site::current()) {
    for (std::size_t done = unit; done < bytes; done *= 2)
        copy_bytes(on, first + done, first, std::min(done, bytes - done), where);
}

/// It needs no kernel, so it serves .cpp files, and reads `value` at once, so it can be captured.
inline void fill_bytes(native_stream on, void* to, const void* value, std::size_t unit,
                       std::size_t count, call_site where = call_site::current()) {
    if (count == 0) return;
    const auto* const pattern = static_cast<const unsigned char*>(value);
    char* const first = static_cast<char*>(to);
    if (std::memcmp(pattern, pattern + 1, unit - 1) == 0) {
        set_bytes(on, first, pattern[0], unit * count, where);
        return;
    }
    for (std::size_t start = 0, end = 0; start < unit; start = end) {
        while (end < unit && pattern[end] == pattern[start]) ++end;
        set_bytes(on, first + start, pattern[start], end - start, where);
    }
    repeat_bytes(on, first, unit, unit * count, where);
}

} // namespace SLUICE_NAMESPACE::detail
