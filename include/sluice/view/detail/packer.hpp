#pragma once

#include <sluice/detail/backend/packed_blocks.hpp>
#include <sluice/detail/os/streaming_copy.hpp>

namespace SLUICE_NAMESPACE::detail {

class view;

/// Packs integers of one size. It is abstract so that only files that pack compile that code.
class packer {
public:
    virtual ~packer() = default;

    /// Writes a stretch of `data` to `slot`, which starts a cache line, and a header for each
    /// block.
    virtual void pack(const view& data, std::size_t offset, std::size_t bytes, char* slot,
                      block_header* headers, store_kind stores) const = 0;

    /// Enqueues the kernel that restores `bytes` from a pinned `slot` to device memory.
    virtual void unpack(api::stream_handle on, char* to, const char* slot, std::size_t bytes,
                        const block_header* headers) const = 0;
};

} // namespace SLUICE_NAMESPACE::detail
