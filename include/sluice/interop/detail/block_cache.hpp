#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/resource/detail/device_memory.hpp>

#include <algorithm>
#include <bit>

namespace SLUICE_NAMESPACE::detail {

/// The device memory of a `scratch`. It lends blocks, and frees none before it is destroyed.
class block_cache {
public:
    std::size_t size_bytes() const noexcept {
        std::size_t total = 0;
        for (const block& each : blocks_) total += each.memory.size();
        return total;
    }

    /// The smallest free block that is large enough, or a new one.
    char* lend(stream_ref on, std::size_t bytes, call_site where) {
        const auto size_if_it_fits = [&](const block& each) {
            const bool fits =
                !each.lent && each.device == on.device() && each.memory.size() >= bytes;
            return fits ? each.memory.size() : SIZE_MAX;
        };
        block* best = std::ranges::min_element(blocks_, {}, size_if_it_fits);
        if (blocks_.empty() || size_if_it_fits(*best) == SIZE_MAX)
            best = &blocks_.push_back({allocate(on, bytes, where), on.device()});
        best->lent = true;
        return best->memory.data();
    }

    void take_back(const char* memory) noexcept {
        for (block& each : blocks_)
            if (each.memory.data() == memory) each.lent = false;
    }

private:
    struct block {
        device_block memory{};
        int device = 0;
        bool lent = false;
    };

    // Outgrown blocks stay: freeing one would stop the device, and a replayed graph may hold its
    // address. With powers of two, they add up to less than the block that replaced them.
    static device_block allocate(stream_ref on, std::size_t bytes, call_site where) {
        const std::size_t rounded =
            std::bit_ceil(std::max<std::size_t>(256, byte_size(bytes, 1, "scratch")));
        const device_guard guard(on.device(), where);
        bool capturing = false;
        require(api::is_capturing(on, capturing), "growing a scratch", where);
        if (!capturing) return device_block(rounded, where);
        const api::cleanup_scope may_allocate;
        return device_block(rounded, where);
    }

    list<block> blocks_;
};

/// A `scratch` on one stream, with the interface that Thrust asks of an allocator.
struct scratch_allocator {
    using value_type = char;

    static scratch_allocator of(auto& storage, stream_ref on, call_site where) {
        return {&storage.blocks_, on, where};
    }

    char* allocate(std::size_t bytes) const { return blocks->lend(on, bytes, where); }
    void deallocate(const char* memory, std::size_t) const noexcept { blocks->take_back(memory); }

    block_cache* blocks;
    stream_ref on;
    call_site where;
};

} // namespace SLUICE_NAMESPACE::detail
