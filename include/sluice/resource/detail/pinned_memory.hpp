#pragma once

#include <sluice/detail/os/huge_pages.hpp>
#include <sluice/resource/detail/memory_block.hpp>

namespace SLUICE_NAMESPACE::detail {

/// From this size on, touching huge pages in parallel and registering them beats the runtime.
inline constexpr std::size_t least_bytes_in_huge_pages = 4 * mib;

struct free_pinned_memory {
    std::size_t huge_bytes = 0; ///< Of the huge pages; 0 if the runtime allocated the memory.

    void operator()(void* memory, const pending_uses& uses,
                    const owner_context& owner) const noexcept {
        if (owner.process.forked()) return;
        { // Another device may still be copying, even if the memory's own was reset.
            const api::cleanup_scope cleanup;
            uses.wait();
        }
        owner.run(
            [&] { huge_bytes == 0 ? api::free_pinned(memory) : api::unregister_host(memory); });
        if (huge_bytes != 0) unmap_huge_pages(memory, huge_bytes);
    }
};

/// Untyped pinned memory, which the kernels of every device reach at the host's address.
class pinned_block : public memory_block<free_pinned_memory> {
public:
    pinned_block() = default;

    explicit pinned_block(std::size_t bytes, call_site where = call_site::current(),
                          std::size_t alignment = least_alignment) {
        if (bytes == 0 || pin_huge_pages(bytes, alignment)) return;
        void* memory = nullptr;
        const status result = api::allocate_pinned(memory, with_padding(bytes, alignment));
        if (result == status_code::out_of_memory)
            throw error(format("sluice: cannot pin %zu bytes of host memory; ask for less", bytes),
                        result, "allocating pinned memory", where);
        require(result, "allocating pinned memory", where);
        adopt(memory, bytes, alignment, {});
    }

private:
    bool pin_huge_pages(std::size_t bytes, std::size_t alignment) {
        // Touching more than the computer has would get the process killed, not an error.
        if (bytes < least_bytes_in_huge_pages || bytes >= physical_memory_bytes() / 2 ||
            alignment > huge_page_bytes)
            return false;
        for (int device = device_count(); device-- > 0;)
            if (!api::can_use_host_pointer(device)) return false;
        const std::size_t huge_bytes = round_up(bytes, huge_page_bytes);
        void* const pages = map_huge_pages(huge_bytes);
        if (pages == nullptr) return false;
        const bool pinned = api::register_host(pages, huge_bytes, false) == status_code::success;
        pinned ? adopt(pages, bytes, alignment, {huge_bytes}) : unmap_huge_pages(pages, huge_bytes);
        return pinned;
    }
};

} // namespace SLUICE_NAMESPACE::detail
