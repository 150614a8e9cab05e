#pragma once

#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/resource/detail/pending_uses.hpp>
#include <sluice/resource/detail/range.hpp>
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

namespace SLUICE_NAMESPACE {

/// Enqueues a copy between contiguous ranges of equal length, in any memory. An owning temporary
/// does not bind. With pageable memory the call may block.
/// @throws error if the lengths differ, or the copy cannot be enqueued.
template <detail::lasting_range From, detail::writable_range To>
    requires std::is_same_v<detail::value_of<From>, detail::value_of<To>> &&
             detail::element<detail::value_of<To>>
void copy(stream_ref on, From&& from, To&& to, call_site where = call_site::current()) {
    const std::size_t count = std::size(from);
    if (count != std::size(to))
        detail::refuse("copy",
                       "the source has %zu elements and the destination %zu; pass spans of "
                       "one length",
                       count, static_cast<std::size_t>(std::size(to)));
    detail::copy_bytes(on, detail::data_of(to), detail::data_of(from),
                       count * sizeof(detail::value_of<To>), where);
    detail::use_tracking::note(from, on, where);
    detail::use_tracking::note(to, on, where);
}

/// Enqueues setting every element of a range of device or pinned memory.
/// @throws error if that cannot be enqueued.
template <detail::writable_range To>
    requires detail::element<detail::value_of<To>>
void fill(stream_ref on, To&& to, const detail::value_of<To>& value,
          call_site where = call_site::current()) {
    try {
        detail::fill_bytes(on, detail::data_of(to), &value, sizeof value, std::size(to), where);
    } catch (...) {
        detail::use_tracking::note(to, on, where); // Part of it may have been enqueued.
        throw;
    }
    detail::use_tracking::note(to, on, where);
}

} // namespace SLUICE_NAMESPACE
