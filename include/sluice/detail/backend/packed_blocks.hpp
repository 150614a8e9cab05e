#pragma once

// The form in which packed integers cross the link. It is never stored, so it may change.
//
// Data is cut into blocks. Each lies in the pinned slot where it would lie unpacked, but fills only
// the start of that place, and the device reads no more. So no thread waits for another's sizes.
//
// A block is its least value, and each value's distance from that in as many bits as the largest
// needs. Its values are taken as rows of one vector each, and every lane holds the bits of its own
// column, so the host packs with shifts alone (Lemire and Boytsov's vertical layout).

#include <sluice/detail/backend/backend.hpp>

#include <cstdint>

namespace SLUICE_NAMESPACE::detail {

inline constexpr unsigned packed_block_bytes = 16 * 1024;

struct block_header {
    std::uint64_t least = 0;
    unsigned bytes = 0;     ///< That it fills in the slot.
    unsigned char bits = 0; ///< Of each value. With all of them, the block is as it was.
};

/// The parameter of the kernel that unpacks. The headers travel in it, which spares each block a
/// round trip over the link.
struct unpack_table {
    static constexpr unsigned most_blocks = 320; ///< A kernel's parameters are at most 4 KiB.

    char* to;
    const char* from;
    unsigned bytes;      ///< Unpacked.
    unsigned lane_shift; ///< A row has 2 to the power of this many values.
    std::uint64_t least[most_blocks];
    std::uint16_t filled[most_blocks];
    unsigned char bits[most_blocks];

    /// What the link carries of a header.
    static constexpr std::size_t header_bytes = sizeof *least + sizeof *filled + sizeof *bits;
};

/// Value `index` of a block that lies at `words`.
template <class Word>
SLUICE_HOST_DEVICE Word unpack_value(const Word* words, unsigned index, unsigned lane_shift,
                                     unsigned bits, Word least) {
    constexpr unsigned word_bits = 8 * sizeof(Word);
    if (bits == 0) return least;
    const unsigned lanes = 1U << lane_shift;
    const unsigned first_bit = (index >> lane_shift) * bits;
    const unsigned shift = first_bit % word_bits;
    const Word* const word = words + (first_bit / word_bits << lane_shift) + (index & (lanes - 1));
    auto value = static_cast<Word>(*word >> shift);
    if (shift + bits > word_bits) value |= static_cast<Word>(word[lanes] << (word_bits - shift));
    return static_cast<Word>(least + (value & static_cast<Word>(~Word{0}) >> (word_bits - bits)));
}

} // namespace SLUICE_NAMESPACE::detail
