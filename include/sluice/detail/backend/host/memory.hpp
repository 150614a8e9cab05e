#pragma once

// The host back end's allocations: all of them heap memory, with a table that says of what kind.

#include <sluice/detail/backend/host/streams.hpp>

#include <cstdlib>

namespace SLUICE_NAMESPACE::detail::emulated {

inline tally& bytes_of(memory_kind kind) noexcept {
    return kind == memory_kind::device ? the_machine().device_bytes : the_machine().pinned_bytes;
}

/// False if it overlaps a range in the table.
inline bool enrol(const void* memory, allocation entry) {
    machine& state = the_machine();
    const std::scoped_lock lock(state.tables);
    const auto* const first = static_cast<const char*>(memory);
    if (const auto behind = state.memory.lower_bound(first + entry.bytes);
        behind != state.memory.begin()) {
        const auto& [start, other] = *std::prev(behind);
        if (start + other.bytes > first) return false;
    }
    bytes_of(entry.kind).add(static_cast<std::int64_t>(entry.bytes));
    if (entry.from) entry.from->bytes_in_use.fetch_add(entry.bytes, std::memory_order_relaxed);
    state.memory.emplace(first, std::move(entry));
    state.allocations.add();
    state.live_objects.add();
    return true;
}

inline bool strike_off(const void* memory) {
    machine& state = the_machine();
    const std::scoped_lock lock(state.tables);
    const auto found = state.memory.find(static_cast<const char*>(memory));
    if (found == state.memory.end()) return false;
    const allocation& entry = found->second;
    bytes_of(entry.kind).add(-static_cast<std::int64_t>(entry.bytes));
    if (entry.from) entry.from->bytes_in_use.fetch_sub(entry.bytes, std::memory_order_relaxed);
    state.memory.erase(found);
    state.live_objects.add(-1);
    return true;
}

inline std::size_t room_for(memory_kind kind) noexcept {
    const std::int64_t capacity = kind == memory_kind::device
                                      ? the_machine().device_capacity.get()
                                      : static_cast<std::int64_t>(physical_memory_bytes());
    return static_cast<std::size_t>(std::max<std::int64_t>(0, capacity - bytes_of(kind).get()));
}

inline status allocate(void*& memory, allocation entry) {
    if (entry.bytes > room_for(entry.kind) || posix_memalign(&memory, 256, entry.bytes) != 0)
        return status_code::out_of_memory;
    enrol(memory, std::move(entry));
    return status_code::success;
}

/// It waits for no stream, so that AddressSanitizer sees a use that comes too late.
inline status release(void* memory) {
    if (!strike_off(memory)) return status_code::invalid_value;
    std::free(memory);
    return status_code::success;
}

} // namespace SLUICE_NAMESPACE::detail::emulated

namespace SLUICE_NAMESPACE::detail::api {

/// Allocations share the pool, which CUDA too lets them outlive.
using pool_handle = std::shared_ptr<emulated::pool>*;

inline status device_memory(std::size_t& available, std::size_t& total) {
    available = emulated::room_for(memory_kind::device);
    total = static_cast<std::size_t>(emulated::the_machine().device_capacity.get());
    return emulated::enter();
}

inline status allocate_device(void*& memory, std::size_t bytes) {
    if (const status refused = emulated::enter_outside_capture()) return refused;
    return emulated::allocate(memory,
                              {bytes, memory_kind::device, emulated::this_thread().device, {}});
}
inline status free_device(void* memory) { return emulated::release(memory); }

inline status allocate_pinned(void*& memory, std::size_t bytes) {
    if (const status refused = emulated::enter_outside_capture()) return refused;
    return emulated::allocate(memory, {bytes, memory_kind::pinned, 0, {}});
}
inline status free_pinned(void* memory) { return emulated::release(memory); }

inline status register_host(void* memory, std::size_t bytes, bool /*read_only*/) {
    if (const status refused = emulated::enter_outside_capture()) return refused;
    return emulated::enrol(memory, {bytes, memory_kind::pinned, 0, {}})
               ? status_code::success
               : status_code::already_registered;
}
inline status unregister_host(void* memory) {
    return emulated::strike_off(memory) ? status_code::success : status_code::not_registered;
}

inline status create_pool(pool_handle& pool, int /*device*/, std::uint64_t /*keep_bytes*/) {
    if (const status refused = emulated::enter()) return refused;
    pool = new std::shared_ptr<emulated::pool>(std::make_shared<emulated::pool>());
    emulated::the_machine().live_objects.add();
    return status_code::success;
}
inline status destroy_pool(pool_handle pool) {
    delete pool;
    emulated::the_machine().live_objects.add(-1);
    return status_code::success;
}
inline status pool_bytes_in_use(pool_handle pool, std::uint64_t& bytes) {
    if (pool == nullptr) return status_code::invalid_value;
    bytes = (*pool)->bytes_in_use.load(std::memory_order_relaxed);
    return emulated::enter();
}

inline status allocate_ordered(void*& memory, std::size_t bytes, stream_handle stream,
                               pool_handle pool) {
    if (const status refused = enter_to_observe(stream)) return refused;
    return emulated::allocate(
        memory, {bytes, memory_kind::device, stream->device, pool != nullptr ? *pool : nullptr});
}
inline status free_ordered(void* memory, stream_handle stream) {
    if (!emulated::strike_off(memory)) return status_code::invalid_value;
    stream->operations.push(callback<void()>([memory] { std::free(memory); }));
    return status_code::success;
}

inline status locate(const void* memory, std::size_t bytes, location& found) {
    if (const status refused = emulated::enter()) return refused;
    emulated::machine& state = emulated::the_machine();
    const std::scoped_lock lock(state.tables);
    const auto* const first = static_cast<const char*>(memory);
    found = {};
    if (const auto behind = state.memory.upper_bound(first); behind != state.memory.begin()) {
        const auto& [start, holder] = *std::prev(behind);
        if (start + holder.bytes >= first + bytes)
            found = {holder.kind, holder.device, const_cast<void*>(memory)};
    }
    return status_code::success;
}

} // namespace SLUICE_NAMESPACE::detail::api
