#pragma once

#include <sluice/resource/detail/allocator_pair.hpp>
#include <sluice/resource/memory_pool.hpp>

#include <optional>

namespace SLUICE_NAMESPACE::detail {

struct free_device_memory {
    std::optional<native_stream> order{}; ///< The stream of a stream-ordered allocation.
    unsigned long long thread_stream = 0; ///< If that is a per-thread stream, its id.
    resource_loan loan{};

    void operator()(void* memory, const pending_uses& uses,
                    const owner_context& owner) const noexcept {
        owner.run([&] {
            if (order && free_in_order(memory, uses)) return;
            uses.wait();
            if (loan.from)
                loan.give_back(memory, api::handle_of(default_stream::legacy));
            else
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
        if (loan.from)
            loan.give_back(memory, on);
        else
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
        unsigned long long capture = 0;
        const free_device_memory free = ordered_by(on, capture, where);
        void* memory = nullptr;
        require_memory(api::allocate_ordered(memory, with_padding(bytes, alignment), on, pool),
                       bytes, where);
        adopt(memory, bytes, alignment, free, capture);
    }

    /// Stream-ordered, from the user's allocator.
    device_block(stream_ref on, std::size_t bytes, const shared_allocator& from,
                 call_site where = call_site::current(), std::size_t alignment = least_alignment) {
        if (bytes == 0) return;
        const device_guard guard(on.device(), where);
        unsigned long long capture = 0;
        free_device_memory free = ordered_by(on, capture, where);
        free.loan = {from, with_padding(bytes, alignment), on.device()};
        adopt(from->allocate(free.loan.bytes, on, memory_kind::device, where), bytes, alignment,
              free, capture);
    }

private:
    static constexpr const char* operation = "allocating device memory";

    static free_device_memory ordered_by(stream_ref on, unsigned long long& capture,
                                         call_site where) {
        free_device_memory free{on};
        require(api::capture_id(on, capture), operation, where);
        if (capture == 0 && free.order == api::handle_of(default_stream::per_thread))
            require(api::stream_id(on, free.thread_stream), operation, where);
        return free;
    }

    static void require_memory(status result, std::size_t bytes, call_site where) {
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
