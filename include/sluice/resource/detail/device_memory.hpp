#pragma once

#include <sluice/resource/detail/memory_block.hpp>
#include <sluice/resource/memory_pool.hpp>

#include <optional>

namespace SLUICE_NAMESPACE::detail {

struct free_device_memory {
    std::optional<native_stream> order{}; ///< The stream of a stream-ordered allocation.
    unsigned long long thread_stream = 0; ///< If that is a per-thread stream, its id.

    void operator()(void* memory, const pending_uses& uses,
                    const owner_context& owner) const noexcept {
        owner.run([&] {
            if (order && free_in_order(memory, uses)) return;
            uses.wait();
            api::free_device(memory);
        });
    }

    /// False if the stream is in a capture that did not allocate the memory.
    bool free_in_order(void* memory, const pending_uses& uses) const noexcept {
        native_stream on = *order;
        unsigned long long capture = 0;
        if (api::capture_id(on, capture) != 0 || (capture != 0 && capture != uses.capture()))
            return false;
        // Another thread's stream is out of reach, but the legacy stream waits for it.
        if (unsigned long long id = 0; capture == 0 && thread_stream != 0 &&
                                       (api::stream_id(on, id) != 0 || id != thread_stream))
            on = api::handle_of(default_stream::legacy);
        capture == 0 ? uses.wait_on(on) : uses.wait_in_capture(on);
        api::free_ordered(memory, on);
        return true;
    }
};

/// Untyped device memory.
class device_block : public memory_block<free_device_memory> {
public:
    device_block() = default;

    explicit device_block(std::size_t bytes, call_site where = call_site::current(),
                          std::size_t alignment = least_alignment) {
        if (bytes == 0) return;
        void* memory = nullptr;
        require_memory(api::allocate_device(memory, with_padding(bytes, alignment)), bytes, where);
        adopt(memory, bytes, alignment, {});
    }

    /// Stream-ordered; a null `pool` is the device's own. The stream must outlive the block.
    device_block(stream_ref on, std::size_t bytes, native_pool pool,
                 call_site where = call_site::current(), std::size_t alignment = least_alignment) {
        if (bytes == 0) return;
        const device_guard guard(on.device(), where);
        free_device_memory free{on};
        unsigned long long capture = 0;
        require_memory(api::capture_id(on, capture), bytes, where);
        if (capture == 0 && free.order == api::handle_of(default_stream::per_thread))
            require_memory(api::stream_id(on, free.thread_stream), bytes, where);
        void* memory = nullptr;
        require_memory(api::allocate_ordered(memory, with_padding(bytes, alignment), on, pool),
                       bytes, where);
        adopt(memory, bytes, alignment, free, capture);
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
