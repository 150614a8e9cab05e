#pragma once

// Whether views share memory.

#include <sluice/view/detail/view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Two positions that are the same byte of memory, one in each of two views or both in one.
struct overlap {
    std::size_t first;
    std::size_t second;
};

/// Pieces or rows of up to two views, by their addresses.
class interval_list {
public:
    /// Without `by_row`, each piece is one interval that holds all its rows.
    void add(const view& data, int side, bool by_row) {
        std::size_t offset = 0;
        data.for_each_user_piece(0, data.size, [&](const piece& each) {
            const bool is_split = by_row && each.rows > 1;
            for (std::size_t row = 0;
                 each.what == piece::memory && row < (is_split ? each.rows : 1); ++row) {
                const auto start =
                    reinterpret_cast<std::uintptr_t>(is_split ? each.row(row) : each.data);
                const std::size_t spanned = is_split                       ? 1
                                            : each.indices.data != nullptr ? each.indices.limit
                                                                           : each.rows;
                all_.push_back({start, start + (spanned - 1) * each.pitch + each.row_bytes,
                                offset + row * each.viewed_row_bytes(), side});
            }
            has_rows_ = has_rows_ || each.rows > 1;
            offset += each.rows * each.viewed_row_bytes();
        });
    }

    bool has_rows() const noexcept { return has_rows_; }

    /// Between the sides 0 and 1, or with `within` inside side 0.
    std::optional<overlap> find(bool within) {
        const auto by_start = [](const interval& a, const interval& b) {
            return a.start < b.start;
        };
        if (!std::is_sorted(all_.begin(), all_.end(), by_start))
            std::sort(all_.begin(), all_.end(), by_start);
        interval furthest[2];
        for (const interval& each : all_) {
            const interval& other = furthest[within ? 0 : 1 - each.side];
            if (other.end > each.start) {
                const bool in_order = within ? other.offset < each.offset : each.side == 1;
                return in_order ? overlap{other.offset, each.offset}
                                : overlap{each.offset, other.offset};
            }
            if (each.end > furthest[each.side].end) furthest[each.side] = each;
        }
        return std::nullopt;
    }

private:
    struct interval {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        std::size_t offset = 0;
        int side = 0;
    };

    list<interval> all_;
    bool has_rows_ = false;
};

/// Between two views, or inside `first` if there is no `second`.
inline std::optional<overlap> find_overlap(const view& first, const view* second) {
    if (first.size == 0 || (second != nullptr ? second->size == 0 : first.contiguous != nullptr))
        return std::nullopt;
    if (second != nullptr && first.contiguous != nullptr && second->contiguous != nullptr) {
        const auto distance = reinterpret_cast<std::uintptr_t>(second->contiguous) -
                              reinterpret_cast<std::uintptr_t>(first.contiguous);
        return distance < first.size || -distance < second->size ? std::optional(overlap{0, 0})
                                                                 : std::nullopt;
    }
    // Rows are looked at only where whole pieces meet.
    for (const bool by_row : {false, true}) {
        interval_list intervals;
        intervals.add(first, 0, by_row);
        if (second != nullptr) intervals.add(*second, 1, by_row);
        const std::optional<overlap> found = intervals.find(second == nullptr);
        if (!found || by_row || !intervals.has_rows()) return found;
    }
    return std::nullopt;
}

/// "piece 3 of the output 'levels'"
inline std::string name_piece(const view& data, std::size_t offset, const std::string& name) {
    const std::string part = data.name_piece(offset);
    return part.empty() ? name : format("%s of %s", part.c_str(), name.c_str());
}

inline void refuse_overlap_within(const view& written, const char* operation,
                                  const std::string& name) {
    if (const std::optional<overlap> found = find_overlap(written, nullptr))
        refuse(operation, "%s overlaps %s; give each piece memory of its own",
               name_piece(written, found->second, name).c_str(),
               written.name_piece(found->first).c_str());
}

/// Visits the pieces of two views side by side, cut so that each two have the same rows. Only
/// `second` may have pieces that are no memory, and only where `first` has one row.
inline void for_each_pair(const view& first, std::size_t first_offset, const view& second,
                          std::size_t second_offset, std::size_t bytes,
                          callback_ref<void(const piece&, const piece&)> visit) {
    const auto pair_up = [&](const piece& a, std::size_t at, const piece& b) {
        std::size_t done = 0;
        a.for_each_part(at, b.bytes(), [&](const piece& part) {
            if (b.rows > 1 || b.what != piece::memory)
                visit(part.rows == 1 ? part.shaped_like(b) : part, b);
            else
                visit(part, b.within_row(0, done, part.bytes()).shaped_like(part));
            done += part.bytes();
        });
    };
    first.for_each_piece(first_offset, bytes, [&](const piece& a) {
        std::size_t at = 0;
        second.for_each_piece(second_offset, a.bytes(), [&](const piece& b) {
            if (a.rows == 1 || b.rows == 1 || (a.row_bytes == b.row_bytes && at % a.row_bytes == 0))
                pair_up(a, at, b);
            else
                for (std::size_t row = 0; row < b.rows; ++row)
                    pair_up(a, at + row * b.row_bytes, b.within_row(row, 0, b.row_bytes));
            at += b.bytes();
        });
        second_offset += a.bytes();
    });
}

/// Whether each of the first `bytes` positions is at the same address in both.
inline bool coincide(const view& first, const view& second, std::size_t bytes) {
    struct cursor {
        list<piece> pieces;
        const piece* at = nullptr;
        std::size_t offset = 0;

        cursor(const view& data, std::size_t count) {
            data.for_each_user_piece(0, count, [&](const piece& each) { pieces.push_back(each); });
            at = pieces.begin();
        }
        std::size_t rest_of_row() const noexcept { return at->row_bytes - offset % at->row_bytes; }
        const char* address() const noexcept {
            return at->what == piece::memory
                       ? at->row(offset / at->row_bytes) + offset % at->row_bytes
                       : nullptr;
        }
        void skip(std::size_t count) noexcept {
            offset += count;
            if (offset != at->bytes()) return;
            ++at;
            offset = 0;
        }
    };
    if (first.contiguous != nullptr && second.contiguous != nullptr)
        return first.contiguous == second.contiguous;
    cursor a(first, bytes);
    cursor b(second, bytes);
    while (a.at != a.pieces.end() && b.at != b.pieces.end() && a.address() == b.address() &&
           a.address() != nullptr) {
        const std::size_t count = std::min(a.rest_of_row(), b.rest_of_row());
        a.skip(count);
        b.skip(count);
    }
    return a.at == a.pieces.end() && b.at == b.pieces.end();
}

} // namespace SLUICE_NAMESPACE::detail
