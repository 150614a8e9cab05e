#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/view/detail/view.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// The pieces of memory in the first `bytes` of a view.
inline list<piece> memory_of(const view& data, std::size_t bytes) {
    list<piece> all;
    data.for_each_piece(0, bytes, [&](const piece& each) {
        if (each.what == piece::memory) all.push_back(each);
    });
    return all;
}

inline bool share_a_byte(const piece& a, const piece& b) noexcept {
    const auto start = [](const piece& of, std::size_t row) {
        return reinterpret_cast<std::uintptr_t>(of.data) + row * of.pitch;
    };
    const auto end = [&](const piece& of) { return start(of, of.rows - 1) + of.row_bytes; };
    if (start(a, 0) >= end(b) || start(b, 0) >= end(a)) return false;
    if (a.rows > b.rows) return share_a_byte(b, a);
    for (std::size_t row = 0; row < a.rows; ++row) {
        // The first row of `b` that ends after this one starts.
        const std::uintptr_t from = start(a, row);
        if (from >= end(b)) break;
        const std::size_t other =
            from < start(b, 0) + b.row_bytes ? 0 : (from - start(b, 0) - b.row_bytes) / b.pitch + 1;
        if (start(b, other) < from + a.row_bytes) return true;
    }
    return false;
}

inline bool share_a_byte(const view& a, const view& b) {
    bool shared = false;
    a.for_each_piece(0, a.size, [&](const piece& first) {
        b.for_each_piece(0, b.size, [&](const piece& second) {
            shared = shared || (first.what == piece::memory && second.what == piece::memory &&
                                share_a_byte(first, second));
        });
    });
    return shared;
}

/// Whether each of the first `bytes` positions is at the same address in both.
inline bool coincide(const view& a, const view& b, std::size_t bytes) {
    const list<piece> first = memory_of(a, bytes);
    const list<piece> second = memory_of(b, bytes);
    return std::equal(first.begin(), first.end(), second.begin(), second.end(),
                      [](const piece& x, const piece& y) {
                          return x.data == y.data && x.row_bytes == y.row_bytes &&
                                 x.rows == y.rows && (x.rows == 1 || x.pitch == y.pitch);
                      });
}

} // namespace SLUICE_NAMESPACE::detail
