#pragma once

#include <sluice/resource/detail/pending_uses.hpp>

namespace SLUICE_NAMESPACE::detail {

template <class Free>
struct block_deleter {
    std::size_t bytes = 0;
    std::unique_ptr<pending_uses> uses{};
    Free free{};
    process_mark maker{};

    void operator()(char* memory) const noexcept {
        if (maker.forked()) return;
        const api::cleanup_scope cleanup;
        free(memory, *uses);
    }
};

/// Untyped memory, with the uses that it must outlive. `Free` waits for those and frees it.
template <class Free>
class memory_block {
public:
    char* data() const noexcept { return memory_.get(); }
    std::size_t size() const noexcept { return memory_ ? memory_.get_deleter().bytes : 0; }
    void note(stream_ref on, call_site where) const {
        if (memory_) memory_.get_deleter().uses->note(on, where);
    }

protected:
    void own(void* memory, std::size_t bytes, Free free) {
        memory_ = {static_cast<char*>(memory), {bytes, std::make_unique<pending_uses>(), free}};
    }

private:
    std::unique_ptr<char, block_deleter<Free>> memory_;
};

/// The base of buffers, whose private `block_` is a `memory_block`.
struct tracked_owner {};

/// Lets `copy` and `fill` reach a buffer's block.
struct use_tracking {
    template <class Range>
    static void note(const Range& range, stream_ref on, call_site where) {
        if constexpr (std::is_base_of_v<tracked_owner, Range>) range.block_.note(on, where);
    }
};

} // namespace SLUICE_NAMESPACE::detail
