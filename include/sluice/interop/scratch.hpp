#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/resource/detail/device_memory.hpp>

namespace SLUICE_NAMESPACE::detail {
struct scratch_access;
} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// Temporary device memory for `thrust_policy` and `call_cub`. It grows until it has served the
/// largest call, and then allocates no more.
///
/// A call gets the memory of earlier calls while their kernels may still be queued, so all work
/// that uses one `scratch` must be ordered, and be over before it is destroyed. As a `per_slot`
/// object, it is.
class scratch {
public:
    /// The device memory that it holds.
    std::size_t size_bytes() const noexcept {
        std::size_t total = 0;
        for (const block& each : blocks_) total += each.memory.size();
        return total;
    }

private:
    friend struct detail::scratch_access;

    struct block {
        detail::device_block memory{};
        int device = 0;
        bool lent = false;
    };

    char* lend(stream_ref on, std::size_t bytes, call_site where) {
        block* best = nullptr;
        for (block& each : blocks_) {
            const bool fits =
                !each.lent && each.device == on.device() && each.memory.size() >= bytes;
            if (fits && (best == nullptr || each.memory.size() < best->memory.size())) best = &each;
        }
        if (best == nullptr) best = &blocks_.push_back({allocate(on, bytes, where), on.device()});
        best->lent = true;
        return best->memory.data();
    }

    void take_back(const char* memory) noexcept {
        for (block& each : blocks_)
            if (each.memory.data() == memory) each.lent = false;
    }

    // Outgrown blocks stay: freeing one would stop the device, and a replayed graph may hold its
    // address. With powers of two, they add up to less than the block that replaced them.
    static detail::device_block allocate(stream_ref on, std::size_t bytes, call_site where) {
        const std::size_t wanted = detail::byte_size(bytes, 1, "scratch");
        std::size_t rounded = 256;
        while (rounded < wanted) rounded *= 2;

        const device_guard guard(on.device(), where);
        bool capturing = false;
        detail::require(detail::api::is_capturing(on, capturing), "growing a scratch", where);
        if (!capturing) return detail::device_block(rounded, where);
        const detail::api::cleanup_scope may_allocate;
        return detail::device_block(rounded, where);
    }

    detail::list<block> blocks_;
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail {

/// A `scratch` on one stream, with the interface that Thrust asks of an allocator.
struct scratch_access {
    using value_type = char;

    char* allocate(std::size_t bytes) const { return storage->lend(on, bytes, where); }
    void deallocate(const char* memory, std::size_t) const noexcept { storage->take_back(memory); }

    scratch* storage;
    stream_ref on;
    call_site where;
};

} // namespace SLUICE_NAMESPACE::detail
