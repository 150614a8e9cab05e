#pragma once

#include <sluice/detail/os/huge_pages.hpp>
#include <sluice/detail/os/process.hpp>
#include <sluice/resource/error.hpp>

namespace SLUICE_NAMESPACE::detail {

/// From this size on, touching huge pages in parallel and registering them beats the runtime.
inline constexpr std::size_t least_bytes_in_huge_pages = 4 * mib;

/// Untyped pinned memory.
class pinned_block {
public:
    pinned_block() = default;

    explicit pinned_block(std::size_t bytes, call_site where = call_site::current())
        : bytes_(bytes) {
        if (bytes == 0 || (bytes >= least_bytes_in_huge_pages && pin_huge_pages())) return;
        const status result = api::allocate_pinned(memory_, bytes);
        if (result == status_code::out_of_memory)
            throw error(format("sluice: cannot pin %zu bytes of host memory; ask for less", bytes),
                        result, "allocating pinned memory", where);
        require(result, "allocating pinned memory", where);
    }

    pinned_block(pinned_block&& other) noexcept { *this = std::move(other); }
    pinned_block& operator=(pinned_block&& other) noexcept {
        if (this == &other) return *this;
        free();
        memory_ = std::exchange(other.memory_, nullptr);
        bytes_ = std::exchange(other.bytes_, 0);
        mapped_bytes_ = other.mapped_bytes_;
        maker_ = other.maker_;
        return *this;
    }
    ~pinned_block() { free(); }

    char* data() const noexcept { return static_cast<char*>(memory_); }
    std::size_t size() const noexcept { return bytes_; }

private:
    bool pin_huge_pages() {
        // Touching more than the machine has would get the process killed, not an error.
        if (bytes_ >= physical_memory_bytes() / 2) return false;
        const std::size_t bytes = round_up(bytes_, huge_page_bytes);
        void* const pages = map_huge_pages(bytes);
        if (pages == nullptr) return false;
        if (api::register_host(pages, bytes, false) != status_code::success) {
            unmap_huge_pages(pages, bytes);
            return false;
        }
        memory_ = pages;
        mapped_bytes_ = bytes;
        return true;
    }

    void free() noexcept {
        if (memory_ == nullptr || maker_.forked()) return;
        const api::cleanup_scope cleanup;
        if (mapped_bytes_ == 0) {
            api::free_pinned(memory_);
            return;
        }
        api::unregister_host(memory_);
        unmap_huge_pages(memory_, mapped_bytes_);
    }

    void* memory_ = nullptr;
    std::size_t bytes_ = 0;
    std::size_t mapped_bytes_ = 0;
    process_mark maker_;
};

} // namespace SLUICE_NAMESPACE::detail
