// Packs by every instruction set that the machine has, and unpacks on the device.

#include "samples.hpp"

#include <limits>

namespace format_test {

using namespace packing_samples;
using sluice::detail::block_header, sluice::detail::packed_block_bytes;

template <class T>
class Format : public testing::Test {
protected:
    static constexpr int type_bits = 8 * sizeof(T);
    static constexpr std::size_t block = packed_block_bytes / sizeof(T);
    static constexpr T least = std::numeric_limits<T>::min();
    static constexpr T greatest = std::numeric_limits<T>::max();

    /// Returns the bits that each block took. Both sides start `skipped` elements off alignment.
    std::vector<int> send(const std::vector<T>& values, std::size_t skipped = 0) {
        const std::size_t bytes = values.size() * sizeof(T);
        std::vector<T> expected(skipped, guard);
        expected.insert(expected.end(), values.begin(), values.end());
        expected.resize(expected.size() + 70, guard);
        const sluice::detail::memory_view data(reinterpret_cast<char*>(&expected[skipped]), bytes);
        if (slot_.size() < bytes + 256) slot_ = sluice::pinned_buffer<char>(2 * bytes + 256);
        sluice::device_buffer<T> arrived(stream_, expected.size());

        std::vector<int> first_bits;
        for (const instruction_set set : instruction_sets()) {
            for (const store_kind stores : store_kinds()) {
                SCOPED_TRACE(testing::Message() << values.size() << " values, instruction set "
                                                << static_cast<int>(set));
                const sluice::detail::bit_packer<std::make_unsigned_t<T>> packer(set);
                std::vector<block_header> headers((values.size() + block - 1) / block);
                std::memset(slot_.data(), '?', bytes + 256);
                packer.pack(data, 0, bytes, slot_.data(), headers.data(), stores);
                EXPECT_EQ(std::string_view(slot_.data() + bytes, 256), std::string(256, '?'));
                spoil_unfilled(headers, bytes);

                sluice::fill(stream_, arrived, guard);
                packer.unpack(stream_, reinterpret_cast<char*>(arrived.data() + skipped),
                              slot_.data(), bytes, headers.data());
                std::vector<T> found(expected.size());
                sluice::copy(stream_, arrived, found);
                stream_.sync();
                EXPECT_TRUE(found == expected);

                std::vector<int> bits(headers.size());
                std::ranges::transform(headers, bits.begin(), &block_header::bits);
                if (first_bits.empty()) first_bits = bits;
                // What a short block saves depends on the vectors' length.
                if (values.size() % block == 0) {
                    EXPECT_EQ(bits, first_bits);
                }
            }
        }
        return first_bits;
    }

private:
    static constexpr T guard = 0x5a5a;

    /// What is not counted as crossing the link must not be needed.
    void spoil_unfilled(const std::vector<block_header>& headers, std::size_t bytes) {
        for (std::size_t i = 0; i < headers.size(); ++i) {
            const std::size_t start = i * packed_block_bytes;
            const std::size_t room = std::min<std::size_t>(packed_block_bytes, bytes - start);
            ASSERT_LE(headers[i].bytes, room);
            if (room == packed_block_bytes) {
                EXPECT_EQ(headers[i].bytes, block * headers[i].bits / 8);
            }
            std::memset(slot_.data() + start + headers[i].bytes, '!', room - headers[i].bytes);
        }
    }

    sluice::stream stream_;
    sluice::pinned_buffer<char> slot_;
};

using integers = testing::Types<std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                                std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Format, integers);

TYPED_TEST(Format, EveryRangeTakesJustItsBits) {
    using T = TypeParam;
    constexpr int all = TestFixture::type_bits;
    std::vector<T> values;
    std::vector<int> expected;
    for (int bits = 0; bits <= all; ++bits) {
        for (const T start : {TestFixture::least, T{0}, static_cast<T>(-3),
                              static_cast<T>(sluice::detail::scramble(7, bits))}) {
            std::vector<T> more = spanning(TestFixture::block, bits, start, bits);
            // The least value is not always the first.
            std::rotate(more.begin(), more.begin() + values.size() % 7 * 100, more.end());
            values.insert(values.end(), more.begin(), more.end());
            expected.push_back(bits <= all - all / 8 ? bits : all);
        }
    }
    EXPECT_EQ(this->send(values), expected);
}

TYPED_TEST(Format, ATypesLeastAndGreatestValuesShareABlock) {
    std::vector<TypeParam> values(TestFixture::block, TestFixture::least);
    values[5] = values.back() = TestFixture::greatest;
    EXPECT_EQ(this->send(values), std::vector{1}); // They are neighbours, modulo the type's size.
    values[900] = TestFixture::least / 2 + TestFixture::greatest / 2;
    EXPECT_EQ(this->send(values), std::vector{TestFixture::type_bits});
}

TYPED_TEST(Format, AnOutlierCostsOnlyItsOwnBlock) {
    constexpr std::size_t block = TestFixture::block;
    for (const std::size_t place : {std::size_t{0}, std::size_t{1}, block / 2 + 3, block - 1}) {
        std::vector<TypeParam> values = spanning<TypeParam>(3 * block, 4);
        values[block + place] = TestFixture::greatest / 4 * 3;
        EXPECT_EQ(this->send(values), (std::vector{4, TestFixture::type_bits, 4}));
    }
}

TYPED_TEST(Format, ConstantRunsTakeNoBits) {
    constexpr std::size_t block = TestFixture::block;
    std::vector<TypeParam> values(block, TestFixture::greatest);
    values.resize(2 * block + block / 2, 9);
    values.resize(4 * block, 12);
    EXPECT_EQ(this->send(values), (std::vector{0, 0, 2, 0}));
}

TYPED_TEST(Format, AnyLengthArrivesFromAnyStart) {
    constexpr std::size_t block = TestFixture::block;
    std::mt19937 random(3);
    for (const std::size_t middle : {std::size_t{4}, std::size_t{64}, block / 2, block, 2 * block})
        for (std::size_t length = middle - 3; length <= middle + 3; ++length)
            for (const int bits :
                 {static_cast<int>(random() % TestFixture::type_bits), TestFixture::type_bits})
                this->send(spanning(length, bits, static_cast<TypeParam>(random()), length),
                           random() % 33);
}

using LongFormat = Format<std::int64_t>;

TEST_F(LongFormat, MoreBlocksThanOneLaunchTakes) {
    std::vector<std::int64_t> values(block * sluice::detail::unpack_table::most_blocks + 5000);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::int64_t>(i * i);
    send(values, 1);
}

} // namespace format_test
