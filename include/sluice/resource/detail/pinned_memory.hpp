#pragma once

#include <sluice/detail/os/huge_pages.hpp>
#include <sluice/resource/detail/memory_block.hpp>

namespace SLUICE_NAMESPACE::detail {

/// From this size on, touching huge pages in parallel and registering them beats the runtime.
inline constexpr std::size_t least_bytes_in_huge_pages = 4 * mib;

struct free_pinned_memory {
    std::size_t huge_bytes = 0; ///< Of the huge pages; 0 if the runtime allocated the memory.

    void operator()(void* memory, const pending_uses& uses) const noexcept {
        uses.wait();
        huge_bytes == 0 ? api::free_pinned(memory) : api::unregister_host(memory);
        if (huge_bytes != 0) unmap_huge_pages(memory, huge_bytes);
    }
};

/// Untyped pinned memory.
class pinned_block : public memory_block<free_pinned_memory> {
public:
    pinned_block() = default;

    explicit pinned_block(std::size_t bytes, call_site where = call_site::current()) {
        if (bytes == 0 || pin_huge_pages(bytes)) return;
        void* memory = nullptr;
        const status result = api::allocate_pinned(memory, bytes);
        if (result == status_code::out_of_memory)
            throw error(format("sluice: cannot pin %zu bytes of host memory; ask for less", bytes),
                        result, "allocating pinned memory", where);
        require(result, "allocating pinned memory", where);
        own(memory, bytes, {});
    }

private:
    bool pin_huge_pages(std::size_t bytes) {
        // Touching more than the computer has would get the process killed, not an error.
        if (bytes < least_bytes_in_huge_pages || bytes >= physical_memory_bytes() / 2) return false;
        const std::size_t huge_bytes = round_up(bytes, huge_page_bytes);
        void* const pages = map_huge_pages(huge_bytes);
        if (pages == nullptr) return false;
        const bool pinned = api::register_host(pages, huge_bytes, false) == status_code::success;
        pinned ? own(pages, bytes, {huge_bytes}) : unmap_huge_pages(pages, huge_bytes);
        return pinned;
    }
};

} // namespace SLUICE_NAMESPACE::detail
