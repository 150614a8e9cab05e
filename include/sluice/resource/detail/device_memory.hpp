#pragma once

#include <sluice/resource/detail/memory_block.hpp>
#include <sluice/resource/memory_pool.hpp>

#include <optional>

namespace SLUICE_NAMESPACE::detail {

struct free_device_memory {
    std::optional<native_stream> order{}; ///< The stream of a stream-ordered allocation.

    void operator()(void* memory, const pending_uses& uses) const noexcept {
        bool capturing = false;
        const bool ordered = order && api::is_capturing(*order, capturing) == 0 && !capturing;
        uses.wait(ordered ? &*order : nullptr);
        ordered ? api::free_ordered(memory, *order) : api::free_device(memory);
    }
};

/// Untyped device memory.
class device_block : public memory_block<free_device_memory> {
public:
    device_block() = default;

    explicit device_block(std::size_t bytes, call_site where = call_site::current()) {
        if (bytes == 0) return;
        void* memory = nullptr;
        require_memory(api::allocate_device(memory, bytes), bytes, where);
        own(memory, bytes, {});
    }

    /// Stream-ordered; a null `pool` is the device's own. The stream must outlive the block.
    device_block(stream_ref on, std::size_t bytes, native_pool pool,
                 call_site where = call_site::current()) {
        if (bytes == 0) return;
        const device_guard guard(on.device(), where);
        void* memory = nullptr;
        require_memory(api::allocate_ordered(memory, bytes, on, pool), bytes, where);
        own(memory, bytes, {on.get()});
    }

private:
    static void require_memory(status result, std::size_t bytes, call_site where) {
        constexpr const char* operation = "allocating device memory";
        if (result != status_code::out_of_memory) return require(result, operation, where);
        std::size_t available = 0;
        std::size_t total = 0;
        api::device_memory(available, total);
        throw error(format("sluice: %zu bytes do not fit in device memory, which has %zu free "
                           "of %zu; ask for less",
                           bytes, available, total),
                    result, operation, where);
    }
};

} // namespace SLUICE_NAMESPACE::detail
