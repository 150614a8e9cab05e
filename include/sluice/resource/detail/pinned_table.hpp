#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/resource/detail/pinned_memory.hpp>

namespace SLUICE_NAMESPACE::detail {

/// The blocks of `pinned_allocator`, whose users keep only an address. Nothing is kept in the
/// pinned memory itself: a reset unmaps that, and a forked child shares it with its parent or lacks
/// it.
class SLUICE_DETAIL_SHARED pinned_table {
public:
    /// Never destroyed, since a static container may outlive it. Shared libraries share it.
    static pinned_table& instance() {
        static pinned_table* const table = new pinned_table;
        return *table;
    }

    void* allocate(std::size_t bytes, std::size_t alignment) {
        pinned_block block(std::max<std::size_t>(bytes, 1), call_site::current(), alignment);
        const std::scoped_lock lock(mutex_);
        process_.store(process_id(), std::memory_order_relaxed);
        return blocks_.push_back(std::move(block)).data();
    }

    void deallocate(const void* first) noexcept {
        // A child cannot use its parent's GPU, so all blocks are the parent's.
        if (process_.load(std::memory_order_relaxed) != process_id()) return;
        pinned_block freed; // After the lock is released.
        const std::scoped_lock lock(mutex_);
        // After a reset two blocks may have one address. The older is dead, and so goes first.
        pinned_block* const found =
            std::find_if(blocks_.begin(), blocks_.end(),
                         [&](const pinned_block& each) { return each.data() == first; });
        if (found == blocks_.end()) return;
        freed = std::move(*found);
        std::move(found + 1, blocks_.end(), found);
        blocks_.resize(blocks_.size() - 1);
    }

private:
    std::atomic<int> process_{0};
    std::mutex mutex_;
    list<pinned_block> blocks_;
};

} // namespace SLUICE_NAMESPACE::detail
