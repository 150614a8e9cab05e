#pragma once

// What bodies are given.

#include <sluice/resource/span.hpp>
#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

struct chunk {
    stream_ref stream;    ///< Enqueue everything here.
    std::size_t index;    ///< Counting from 0 in each run.
    std::size_t offset;   ///< The first item.
    std::size_t items;    ///< Halos not counted.
    std::size_t capacity; ///< The items that a slot holds.
    int slot;
    int device;
};

/// The chunk of a stage marked `replay`: nothing in it differs between a slot's full chunks.
struct replay_chunk {
    stream_ref stream;
    std::size_t items;
    std::size_t capacity;
    int slot;
    int device;
};

/// The chunk of a host stage.
struct host_chunk {
    std::size_t index;
    std::size_t offset;
    std::size_t items;
    std::size_t capacity;
    int slot;
};

/// One pass through a `schedule`.
struct turn {
    stream_ref stream;
    std::size_t index;
    int slot; ///< Which of your sets of buffers to use.
};

/// What `appends<>` gives a body: room for elements, and their count, both in device memory.
/// A count past the capacity makes the run throw.
template <detail::element T>
class appender {
public:
    SLUICE_HOST_DEVICE appender(T* first, std::size_t capacity, unsigned long long* count) noexcept
        : data_(first), capacity_(capacity), count_(count) {}

    /// In device code. Threads append in no particular order.
    SLUICE_HOST_DEVICE void push(const T& value) const {
        const device_span<T> room = claim(1);
        if (!room.empty()) room[0] = value;
    }

    /// In device code: room for `count` elements in a row, or none if they do not fit.
    SLUICE_HOST_DEVICE device_span<T> claim(std::size_t count) const {
        const auto first = detail::api::fetch_add<unsigned long long>(count_, count);
        if (first + count > capacity_) return {data_, 0};
        return {data_ + first, count};
    }

    /// For an algorithm that writes both itself, such as `cub::DeviceSelect`.
    SLUICE_HOST_DEVICE T* data() const noexcept { return data_; }
    SLUICE_HOST_DEVICE unsigned long long* count() const noexcept { return count_; }
    SLUICE_HOST_DEVICE std::size_t capacity() const noexcept { return capacity_; }

private:
    T* data_;
    std::size_t capacity_;
    unsigned long long* count_;
};

} // namespace SLUICE_NAMESPACE
