#pragma once

#include <sluice/resource/detail/pending_uses.hpp>
#include <sluice/resource/memory_pool.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Untyped device memory, with the uses that it must outlive.
class device_block {
public:
    device_block() = default;

    explicit device_block(std::size_t bytes, call_site where = call_site::current())
        : bytes_(bytes) {
        if (bytes != 0) settle(api::allocate_device(memory_, bytes), where);
    }

    /// Stream-ordered; a null `pool` is the device's own. The stream must outlive the block.
    device_block(stream_ref on, std::size_t bytes, native_pool pool,
                 call_site where = call_site::current())
        : bytes_(bytes), ordered_(true), stream_(on) {
        if (bytes == 0) return;
        const device_guard guard(on.device(), where);
        settle(api::allocate_ordered(memory_, bytes, on, pool), where);
    }

    device_block(device_block&& other) noexcept { *this = std::move(other); }
    device_block& operator=(device_block&& other) noexcept {
        if (this == &other) return *this;
        free();
        memory_ = std::exchange(other.memory_, nullptr);
        bytes_ = std::exchange(other.bytes_, 0);
        ordered_ = other.ordered_;
        stream_ = other.stream_;
        maker_ = other.maker_;
        uses_ = std::move(other.uses_);
        return *this;
    }
    ~device_block() { free(); }

    char* data() const noexcept { return static_cast<char*>(memory_); }
    std::size_t size() const noexcept { return bytes_; }
    void note(stream_ref on, call_site where) const { uses_.note(on, where); }

private:
    void settle(status result, call_site where) const {
        constexpr const char* operation = "allocating device memory";
        if (result == status_code::out_of_memory) {
            std::size_t available = 0;
            std::size_t total = 0;
            api::device_memory(available, total);
            throw error(format("sluice: %zu bytes do not fit in device memory, which has %zu free "
                               "of %zu; ask for less",
                               bytes_, available, total),
                        result, operation, where);
        }
        require(result, operation, where);
    }

    void free() noexcept {
        if (memory_ == nullptr || maker_.forked()) return;
        const api::cleanup_scope cleanup;
        bool capturing = false;
        if (ordered_ && api::is_capturing(stream_, capturing) == 0 && !capturing) {
            uses_.hand_to(stream_);
            api::free_ordered(memory_, stream_);
            return;
        }
        uses_.wait();
        api::free_device(memory_);
    }

    void* memory_ = nullptr;
    std::size_t bytes_ = 0;
    bool ordered_ = false;
    native_stream stream_ = nullptr;
    process_mark maker_;
    mutable pending_uses uses_;
};

} // namespace SLUICE_NAMESPACE::detail
