#pragma once

#include <sluice/resource/detail/device_memory.hpp>
#include <sluice/resource/memory_resource.hpp>
#include <sluice/resource/span.hpp>

namespace SLUICE_NAMESPACE {

/// Owns device memory, uninitialised. It is freed after the `copy` and `fill` calls given it.
/// Several threads may use one buffer, as long as none of them moves or destroys it.
template <detail::element T>
class device_buffer : detail::tracked_owner {
public:
    /// The type of an element.
    using value_type = T;

    /// An empty buffer. It needs no GPU.
    device_buffer() = default;

    /// `count` elements on the current device. @throws error if the memory cannot be had.
    explicit device_buffer(std::size_t count, call_site where = call_site::current())
        : block_(bytes_for(count), where, alignof(T)) {}

    /// `count` elements, allocated and freed in the order of `on`, which must outlive the buffer.
    /// One that is made and destroyed inside a capture of `on` becomes part of the graph.
    /// @throws error if the memory cannot be had.
    device_buffer(stream_ref on, std::size_t count, call_site where = call_site::current())
        : block_(on, bytes_for(count), native_pool{}, where, alignof(T)) {}

    /// Likewise, from `pool`. @throws error if the memory cannot be had.
    device_buffer(stream_ref on, std::size_t count, memory_pool_ref pool,
                  call_site where = call_site::current())
        : block_(on, bytes_for(count), pool.get(), where, alignof(T)) {}

    /// Likewise, from your own allocator. @throws error if that has no device memory to give.
    device_buffer(stream_ref on, std::size_t count, const memory_resource& from,
                  call_site where = call_site::current())
        : block_(on, bytes_for(count), detail::allocator_access::of(from), where, alignof(T)) {}

    /// The first element, or null if there is none. Only device code may dereference it.
    T* data() noexcept { return reinterpret_cast<T*>(block_.data()); }
    /// The first element, read-only.
    const T* data() const noexcept { return reinterpret_cast<const T*>(block_.data()); }
    /// The number of elements.
    std::size_t size() const noexcept { return block_.size() / sizeof(T); }
    /// The size in bytes.
    std::size_t size_bytes() const noexcept { return block_.size(); }
    /// Whether it has no elements, as after a move.
    bool empty() const noexcept { return block_.size() == 0; }

    /// A view of all elements. It does not keep the buffer alive.
    device_span<T> span() noexcept SLUICE_DETAIL_LIFETIMEBOUND { return {data(), size()}; }
    /// A read-only view of all elements. It does not keep the buffer alive.
    device_span<const T> span() const noexcept SLUICE_DETAIL_LIFETIMEBOUND {
        return {data(), size()};
    }
    /// As `span()`.
    operator device_span<T>() & noexcept { return span(); }
    /// As `span()`.
    operator device_span<const T>() const& noexcept { return span(); }
    /// A view of a temporary would dangle.
    operator device_span<const T>() const&& = delete;

private:
    friend struct detail::use_tracking;

    static std::size_t bytes_for(std::size_t count) {
        return detail::byte_size(count, sizeof(T), "device_buffer");
    }

    detail::device_block block_;
};

} // namespace SLUICE_NAMESPACE
