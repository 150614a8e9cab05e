#pragma once

#include <sluice/resource/detail/pending_uses.hpp>
#include <sluice/resource/detail/pinned_memory.hpp>
#include <sluice/resource/span.hpp>

namespace SLUICE_NAMESPACE {

/// Owns pinned host memory, uninitialised. Its destructor waits for the `copy` calls given it.
template <detail::element T>
class pinned_buffer : detail::tracked_owner {
public:
    using value_type = T;

    pinned_buffer() = default;

    /// @throws error if the memory cannot be had.
    explicit pinned_buffer(std::size_t count, call_site where = call_site::current())
        : block_(detail::byte_size(count, sizeof(T), "pinned_buffer"), where) {}

    pinned_buffer(pinned_buffer&&) noexcept = default;
    pinned_buffer& operator=(pinned_buffer&& other) noexcept {
        uses_ = std::move(other.uses_);
        block_ = std::move(other.block_);
        return *this;
    }
    ~pinned_buffer() = default;

    T* data() noexcept { return reinterpret_cast<T*>(block_.data()); }
    const T* data() const noexcept { return reinterpret_cast<const T*>(block_.data()); }
    std::size_t size() const noexcept { return block_.size() / sizeof(T); }
    std::size_t size_bytes() const noexcept { return block_.size(); }
    bool empty() const noexcept { return block_.size() == 0; }
    T* begin() noexcept { return data(); }
    T* end() noexcept { return data() + size(); }
    const T* begin() const noexcept { return data(); }
    const T* end() const noexcept { return data() + size(); }
    T& operator[](std::size_t i) noexcept { return data()[i]; }
    const T& operator[](std::size_t i) const noexcept { return data()[i]; }

    pinned_span<T> span() noexcept { return {data(), size()}; }
    pinned_span<const T> span() const noexcept { return {data(), size()}; }
    operator pinned_span<T>() & noexcept { return span(); }
    operator pinned_span<const T>() const& noexcept { return span(); }
    operator pinned_span<const T>() const&& = delete;

private:
    friend struct detail::use_tracking;

    void note_use(stream_ref on, call_site where) const { uses_.note(on, where); }

    detail::pinned_block block_;
    mutable detail::pending_uses uses_; // Destroyed first.
};

/// Gives a standard container pinned memory. The container does not wait for copies.
template <class T>
class pinned_allocator {
    // The block that owns the memory lies in front of the elements.
    static constexpr std::size_t header_bytes = 256;
    static_assert(sizeof(detail::pinned_block) <= header_bytes);

public:
    using value_type = T;

    pinned_allocator() = default;
    template <class U>
    pinned_allocator(const pinned_allocator<U>&) noexcept {}

    /// @throws error if the memory cannot be had.
    [[nodiscard]] T* allocate(std::size_t count) {
        static_assert(alignof(T) <= header_bytes, "sluice: pinned memory is aligned to 256 bytes");
        detail::pinned_block block(header_bytes +
                                   detail::byte_size(count, sizeof(T), "pinned_allocator"));
        char* const start = block.data();
        new (start) detail::pinned_block(std::move(block));
        return reinterpret_cast<T*>(start + header_bytes);
    }

    void deallocate(T* elements, std::size_t) noexcept {
        void* const start = reinterpret_cast<char*>(elements) - header_bytes;
        const detail::pinned_block freed(std::move(*static_cast<detail::pinned_block*>(start)));
    }

    template <class U>
    bool operator==(const pinned_allocator<U>&) const noexcept {
        return true;
    }
};

} // namespace SLUICE_NAMESPACE
