#pragma once

// The host back end's allocations: all of them heap memory, with a table that says of what kind.

#include <sluice/detail/backend/host/streams.hpp>

#include <cstdlib>

namespace SLUICE_NAMESPACE::detail::emulated {

inline relaxed_counter& bytes_of(memory_kind kind) noexcept {
    return kind == memory_kind::device ? runtime().device_bytes : runtime().pinned_bytes;
}

/// Counts an allocation in, or with a `sign` of -1 out.
inline void count(const allocation& entry, std::int64_t sign) {
    const std::int64_t bytes = sign * static_cast<std::int64_t>(entry.bytes);
    bytes_of(entry.kind).add(bytes);
    if (entry.pool_bytes) entry.pool_bytes->add(bytes);
    runtime().live_objects.add(sign);
}

/// The last allocation that starts before `address`, or null. The caller holds the mutex.
inline const allocation* allocation_before(const char* address) {
    const auto behind = runtime().memory.lower_bound(address);
    return behind == runtime().memory.begin() ? nullptr : &std::prev(behind)->second;
}

/// False if it overlaps a range in the table.
inline bool add_allocation(const void* memory, allocation entry) {
    const std::scoped_lock lock(runtime().mutex);
    const auto* const first = static_cast<const char*>(memory);
    entry.end = first + entry.bytes;
    const allocation* const other = allocation_before(entry.end);
    if (other != nullptr && other->end > first) return false;
    count(runtime().memory[first] = std::move(entry), 1);
    runtime().allocations.add();
    return true;
}

inline bool remove_allocation(const void* memory) {
    const std::scoped_lock lock(runtime().mutex);
    const auto removed = runtime().memory.extract(static_cast<const char*>(memory));
    if (removed) count(removed.mapped(), -1);
    return !removed.empty();
}

inline std::size_t available_bytes(memory_kind kind) noexcept {
    const std::int64_t capacity = kind == memory_kind::device
                                      ? runtime().device_capacity.get()
                                      : static_cast<std::int64_t>(physical_memory_bytes());
    return static_cast<std::size_t>(std::max<std::int64_t>(0, capacity - bytes_of(kind).get()));
}

inline status allocate(void*& memory, allocation entry) {
    if (entry.bytes > available_bytes(entry.kind) || posix_memalign(&memory, 256, entry.bytes) != 0)
        return status_code::out_of_memory;
    add_allocation(memory, std::move(entry));
    return status_code::success;
}

/// It waits for no stream, so that AddressSanitizer sees a use that comes too late.
inline status release(void* memory) {
    if (!remove_allocation(memory)) return status_code::invalid_value;
    std::free(memory);
    return status_code::success;
}

} // namespace SLUICE_NAMESPACE::detail::emulated

namespace SLUICE_NAMESPACE::detail::api {

/// A pool is the count of its bytes in use. Allocations share it: CUDA lets them outlive the pool.
using pool_handle = std::shared_ptr<emulated::relaxed_counter>*;

inline status device_memory(std::size_t& available, std::size_t& total) {
    available = emulated::available_bytes(memory_kind::device);
    total = static_cast<std::size_t>(emulated::runtime().device_capacity.get());
    return emulated::begin_call();
}

inline status allocate_device(void*& memory, std::size_t bytes) {
    if (const status failed = emulated::begin_unsafe_call()) return failed;
    return emulated::allocate(memory, {bytes, memory_kind::device, emulated::this_thread.device});
}
inline status free_device(void* memory) { return emulated::release(memory); }

inline status allocate_pinned(void*& memory, std::size_t bytes) {
    if (const status failed = emulated::begin_unsafe_call()) return failed;
    return emulated::allocate(memory, {bytes, memory_kind::pinned, 0});
}
inline status free_pinned(void* memory) { return emulated::release(memory); }

inline status register_host(void* memory, std::size_t bytes, bool /*read_only*/) {
    if (const status failed = emulated::begin_unsafe_call()) return failed;
    return emulated::add_allocation(memory, {bytes, memory_kind::pinned, 0})
               ? status_code::success
               : status_code::already_registered;
}
inline status unregister_host(void* memory) {
    return emulated::remove_allocation(memory) ? status_code::success : status_code::not_registered;
}

inline status create_pool(pool_handle& pool, int /*device*/, std::uint64_t /*keep_bytes*/) {
    if (const status failed = emulated::begin_call()) return failed;
    return emulated::create(pool, std::make_shared<emulated::relaxed_counter>());
}
inline status destroy_pool(pool_handle pool) { return emulated::destroy(pool); }
inline status pool_bytes_in_use(pool_handle pool, std::uint64_t& bytes) {
    if (pool == nullptr) return status_code::invalid_value;
    bytes = static_cast<std::uint64_t>((*pool)->get());
    return emulated::begin_call();
}

inline status allocate_ordered(void*& memory, std::size_t bytes, stream_handle stream,
                               pool_handle pool) {
    if (const status failed = begin_query(stream)) return failed;
    return emulated::allocate(
        memory, {bytes, memory_kind::device, stream->device, pool != nullptr ? *pool : nullptr});
}
inline status free_ordered(void* memory, stream_handle stream) {
    if (!emulated::remove_allocation(memory)) return status_code::invalid_value;
    stream->operations.push(callback<void()>([memory] { std::free(memory); }));
    return status_code::success;
}

inline status locate(const void* memory, std::size_t bytes, location& found) {
    if (const status failed = emulated::begin_call()) return failed;
    const std::scoped_lock lock(emulated::runtime().mutex);
    const auto* const first = static_cast<const char*>(memory);
    const emulated::allocation* const holder = emulated::allocation_before(first + 1);
    found = {};
    if (holder != nullptr && holder->end >= first + bytes)
        found = {holder->kind, holder->device, const_cast<void*>(memory)};
    return status_code::success;
}

} // namespace SLUICE_NAMESPACE::detail::api
