#pragma once

#include <sluice/detail/config.hpp>

#include <utility>

namespace SLUICE_NAMESPACE::detail {

/// A growable array of default-constructible values, indexed by int.
///
/// It stands in for std::vector, which would add four seconds to every file that nvcc compiles,
/// and take more of the steps that compilers allow a constant expression.
template <class T>
class list {
public:
    constexpr list() = default;
    constexpr explicit list(int size) { resize(size); }
    constexpr list(int size, const T& value) : list(size) {
        for (int i = 0; i < size; ++i) items_[i] = value;
    }
    constexpr list(const list& other) : list(other.size_) {
        for (int i = 0; i < size_; ++i) items_[i] = other.items_[i];
    }
    constexpr list(list&& other) noexcept { swap(other); }
    constexpr list& operator=(list other) noexcept {
        swap(other);
        return *this;
    }
    constexpr ~list() {
        if (capacity_ != 0) delete[] items_;
    }

    constexpr int size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T* begin() { return items_; }
    constexpr T* end() { return size_ == 0 ? items_ : items_ + size_; }
    constexpr const T* begin() const { return items_; }
    constexpr const T* end() const { return size_ == 0 ? items_ : items_ + size_; }
    constexpr T& operator[](int index) { return items_[index]; }
    constexpr const T& operator[](int index) const { return items_[index]; }
    constexpr T& back() { return items_[size_ - 1]; }
    constexpr const T& back() const { return items_[size_ - 1]; }

    constexpr T& push_back(T value) {
        resize(size_ + 1);
        return items_[size_ - 1] = static_cast<T&&>(value);
    }

    /// Added elements are value-initialised.
    constexpr void resize(int size) {
        if (size > capacity_)
            grow(size > 2 * capacity_ ? size : 2 * capacity_);
        else
            for (int i = size; i < size_; ++i) items_[i] = T{};
        size_ = size;
    }

    // Not `resize(0)`: at -O3 g++ 12 warns of its growing branch, and can crash doing so.
    constexpr void clear() {
        for (int i = 0; i < size_; ++i) items_[i] = T{};
        size_ = 0;
    }

private:
    constexpr void grow(int capacity) {
        T* larger = new T[static_cast<unsigned>(capacity)]{};
        for (int i = 0; i < size_; ++i) larger[i] = static_cast<T&&>(items_[i]);
        if (capacity_ != 0) delete[] items_;
        items_ = larger;
        capacity_ = capacity;
    }

    constexpr void swap(list& other) noexcept {
        std::swap(items_, other.items_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* items_ = nullptr;
    int size_ = 0;
    int capacity_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
