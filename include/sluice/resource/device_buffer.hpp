#pragma once

#include <sluice/resource/detail/device_memory.hpp>
#include <sluice/resource/span.hpp>

namespace SLUICE_NAMESPACE {

/// Owns device memory, uninitialised. It is freed after the `copy` and `fill` calls given it.
///
/// Each constructor throws `error` if the memory cannot be had.
template <detail::element T>
class device_buffer : detail::tracked_owner {
public:
    using value_type = T;

    device_buffer() = default;

    /// On the current device.
    explicit device_buffer(std::size_t count, call_site where = call_site::current())
        : block_(bytes_for(count), where) {}

    /// Allocated and freed in the order of `on`, which must outlive the buffer.
    device_buffer(stream_ref on, std::size_t count, call_site where = call_site::current())
        : block_(on, bytes_for(count), nullptr, where) {}

    device_buffer(stream_ref on, std::size_t count, memory_pool_ref pool,
                  call_site where = call_site::current())
        : block_(on, bytes_for(count), pool.get(), where) {}

    T* data() noexcept { return reinterpret_cast<T*>(block_.data()); }
    const T* data() const noexcept { return reinterpret_cast<const T*>(block_.data()); }
    std::size_t size() const noexcept { return block_.size() / sizeof(T); }
    std::size_t size_bytes() const noexcept { return block_.size(); }
    bool empty() const noexcept { return block_.size() == 0; }

    device_span<T> span() noexcept { return {data(), size()}; }
    device_span<const T> span() const noexcept { return {data(), size()}; }
    operator device_span<T>() & noexcept { return span(); }
    operator device_span<const T>() const& noexcept { return span(); }
    operator device_span<const T>() const&& = delete;

private:
    friend struct detail::use_tracking;

    static std::size_t bytes_for(std::size_t count) {
        return detail::byte_size(count, sizeof(T), "device_buffer");
    }

    void note_use(stream_ref on, call_site where) const { block_.note(on, where); }

    detail::device_block block_;
};

} // namespace SLUICE_NAMESPACE
