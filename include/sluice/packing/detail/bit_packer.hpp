#pragma once

#include <sluice/detail/backend/unpack_kernel.hpp>
#include <sluice/packing/detail/host_ranges.hpp>
#include <sluice/packing/detail/pack_loop.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Packs integers of the size of `Word`, which is unsigned.
template <class Word>
class bit_packer final : public packer {
public:
    explicit bit_packer(instruction_set set = best_instruction_set()) noexcept : set_(set) {}

    void pack(const view& data, std::size_t offset, std::size_t bytes, char* slot,
              block_header* headers, store_kind stores) const override {
        for_each_host_range(data, offset, bytes, packed_block_bytes, direction::inward,
                            [&](const host_range& next) {
                                const pack_loop<Word> loop{
                                    next.memory, next.bytes, slot + next.done,
                                    headers + next.done / packed_block_bytes, stores};
                                run_vectorised(set_, loop);
                            });
    }

    void unpack(api::stream_handle on, char* to, const char* slot, std::size_t bytes,
                const block_header* headers) const override {
        constexpr std::size_t most_bytes = unpack_table::most_blocks * packed_block_bytes;
        const char* const from = static_cast<const char*>(locate(slot, 1).device_address);
        for (std::size_t done = 0; done < bytes; done += most_bytes) {
            unpack_table table{};
            table.to = to + done;
            table.from = from + done;
            table.bytes = static_cast<unsigned>(std::min(most_bytes, bytes - done));
            table.lane_shift = std::countr_zero(vector_bytes(set_) / sizeof(Word));
            for (unsigned i = 0; i * packed_block_bytes < table.bytes; ++i, ++headers) {
                table.least[i] = headers->least;
                table.filled[i] = static_cast<std::uint16_t>(headers->bytes);
                table.bits[i] = headers->bits;
            }
            require(api::launch_unpack<Word>(on, table), "launching the kernel that unpacks");
        }
    }

private:
    instruction_set set_;
};

} // namespace SLUICE_NAMESPACE::detail
