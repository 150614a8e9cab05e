#pragma once

#include <sluice/support/arithmetic.hpp>
#include <sluice/support/list.hpp>

namespace sluice::detail {

/// A stable merge sort. Every program that includes the task graph compiles each use of it, and
/// std::stable_sort takes many times as long.
template <class T, class Before>
void merge_sort(list<T>& values, Before before) {
    const int count = values.size();
    list<T> merged(count);
    for (int width = 1; width < count; width *= 2) {
        for (int start = 0; start < count; start += 2 * width) {
            const int middle = lesser(start + width, count);
            const int end = lesser(middle + width, count);
            for (int left = start, right = middle, to = start; to < end; ++to) {
                const bool from_right =
                    left == middle || (right < end && before(values[right], values[left]));
                merged[to] = values[from_right ? right++ : left++];
            }
        }
        std::swap(values, merged);
    }
}

/// Sorts indices by their keys, the highest first. Ties keep their order.
inline void sort_by_falling(list<int>& indices, const list<double>& keys) {
    merge_sort(indices, [&keys](int a, int b) { return keys[a] > keys[b]; });
}

template <class T>
list<T> list_of(int count, const T& value) {
    list<T> values(count);
    for (T& each : values) each = value;
    return values;
}

} // namespace sluice::detail
