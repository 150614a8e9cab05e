// The host's conversions against the device's own, bit for bit.

#include "samples.hpp"

#include <thread>

namespace conversions_gpu_test {

using namespace packing_samples;

__device__ void convert(float x, __nv_bfloat16& made) { made = __float2bfloat16_rn(x); }
__device__ void convert(float x, __half& made) { made = __float2half_rn(x); }
__device__ void convert(__nv_bfloat16 x, float& made) { made = __bfloat162float(x); }
__device__ void convert(__half x, float& made) { made = __half2float(x); }
__device__ void convert(double x, float& made) { made = __double2float_rn(x); }
__device__ void convert(float x, double& made) { made = x; }

template <class T>
using bits_of =
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

/// Sample `index` of a type. An odd multiple visits each pattern once, and a short run all over.
template <class T>
__host__ __device__ bits_of<T> pattern(std::uint64_t index) {
    const std::uint64_t bits = index * 0x9e3779b97f4a7c15;
    // Half of the doubles lie on a float, or on a tie.
    return static_cast<bits_of<T>>(sizeof(T) == 8 && index % 2 == 0 ? bits >> 28 << 28 : bits);
}

struct tally {
    unsigned long long compared, wrong, given, found, expected;
};

template <class From, class To>
struct compare {
    std::uint64_t first;
    const bits_of<To>* found;
    tally* result;

    __device__ void operator()(std::size_t i) const {
        const bits_of<From> given = pattern<From>(first + i);
        From value;
        memcpy(static_cast<void*>(&value), &given, sizeof given);
        To made;
        convert(value, made);
        bits_of<To> expected;
        memcpy(&expected, &made, sizeof made);
        if (i % 1024 == 0) atomicAdd(&result->compared, 1024);
        if (found[i] == expected || atomicAdd(&result->wrong, 1) != 0) return;
        result->given = given;
        result->found = found[i];
        result->expected = expected;
    }
};

template <class From, class To>
void convert_patterns(instruction_set set, std::uint64_t first, std::span<bits_of<To>> made) {
    bits_of<From> given[4096];
    for (std::size_t done = 0; done < made.size(); done += std::size(given)) {
        for (std::size_t i = 0; i < std::size(given); ++i)
            given[i] = pattern<From>(first + done + i);
        sluice::detail::convert_range<sluice::detail::conversion<From, To>>(
            set, reinterpret_cast<const char*>(given), reinterpret_cast<char*>(&made[done]),
            std::size(given), sluice::detail::best_store_kind());
    }
}

template <class From, class To>
void expect_as_on_the_device(std::uint64_t count) {
    const std::size_t batch = std::min<std::size_t>(count, 1 << 27), share = batch / 16;
    const sluice::stream stream;
    sluice::pinned_buffer<bits_of<To>> found(batch);
    sluice::device_buffer<tally> result(1);
    for (const instruction_set set : instruction_sets()) {
        sluice::fill(stream, result, tally{});
        for (std::uint64_t first = 0; first < count; first += batch) {
            std::vector<std::jthread> threads;
            for (std::size_t at = 0; at < batch; at += share)
                threads.emplace_back(convert_patterns<From, To>, set, first + at,
                                     std::span(found.data() + at, share));
            threads.clear();
            sluice::for_each(stream, batch, compare<From, To>{first, found.data(), result.data()});
            stream.sync();
        }
        const tally all = support::download(result)[0];
        EXPECT_EQ(all.compared, count);
        EXPECT_EQ(all.wrong, 0U) << std::hex << all.given << " became " << all.found << ", not "
                                 << all.expected << ", by instruction set "
                                 << static_cast<int>(set);
    }
}

TEST(AsOnTheDevice, EveryFloatToBfloat16) {
    expect_as_on_the_device<float, __nv_bfloat16>(1ULL << 32);
}
TEST(AsOnTheDevice, EveryFloatToHalf) { expect_as_on_the_device<float, __half>(1ULL << 32); }
TEST(AsOnTheDevice, EveryBfloat16ToFloat) {
    expect_as_on_the_device<__nv_bfloat16, float>(1 << 16);
}
TEST(AsOnTheDevice, EveryHalfToFloat) { expect_as_on_the_device<__half, float>(1 << 16); }
TEST(AsOnTheDevice, DoublesToFloat) { expect_as_on_the_device<double, float>(1 << 24); }
TEST(AsOnTheDevice, FloatsToDouble) { expect_as_on_the_device<float, double>(1 << 24); }

} // namespace conversions_gpu_test
