// byte_statistics [FILE [SUMS]]
//
// Prints how often each byte occurs in FILE, and the sum of all its bytes. It writes the running
// sum to SUMS, as one 64-bit number for each byte. FILE may be a pipe, and larger than memory.
//
// Without arguments it checks itself against the CPU.

#include "example.hpp"

#include <sluice/interop/cub.hpp>
#include <sluice/io.hpp>
#include <sluice/pipeline.hpp>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>

#include <array>
#include <cinttypes>
#include <functional>
#include <memory>
#include <vector>

namespace {

using sluice::device_span, sluice::reads, sluice::updates, sluice::uses, sluice::writes;
using std::uint64_t, std::uint8_t;

constexpr int byte_values = 256;

struct bytes : sluice::buffer<uint8_t> {};
struct sums : sluice::buffer<uint64_t> {};
struct total : sluice::state<uint64_t> {};
struct histogram : sluice::partial<uint64_t> {};
struct chunk_histogram : sluice::per_slot<sluice::device_buffer<unsigned>> {};
struct temporary : sluice::per_slot<sluice::scratch> {};

void count_bytes(sluice::chunk c, device_span<const uint8_t> in, device_span<uint64_t> so_far,
                 sluice::device_buffer<unsigned>& in_chunk, sluice::scratch& storage) {
    unsigned* const counts = in_chunk.data();
    sluice::call_cub(c.stream, storage, [&](void* memory, std::size_t& size) {
        return cub::DeviceHistogram::HistogramEven(memory, size, in.data(), counts, byte_values + 1,
                                                   0, byte_values, static_cast<int>(in.size()),
                                                   c.stream);
    });
    sluice::for_each(c.stream, byte_values,
                     [=] __device__(std::size_t i) { so_far[i] += counts[i]; });
}

void sum_within_chunk(sluice::chunk c, device_span<const uint8_t> in, device_span<uint64_t> out,
                      sluice::scratch& storage) {
    sluice::for_each(c.stream, in.size(), [=] __device__(std::size_t i) { out[i] = in[i]; });
    sluice::call_cub(c.stream, storage, [&](void* memory, std::size_t& size) {
        return cub::DeviceScan::InclusiveSum(memory, size, out.data(), out.data(),
                                             static_cast<int>(out.size()), c.stream);
    });
}

/// Only this stage waits for the chunk before.
void add_earlier_chunks(sluice::chunk c, device_span<uint64_t> out, device_span<uint64_t> carry) {
    sluice::for_each(c.stream, out.size(), [=] __device__(std::size_t i) { out[i] += carry[0]; });
    sluice::copy(c.stream, out.subspan(out.size() - 1, 1), carry);
}

struct statistics {
    std::array<uint64_t, byte_values> counts{};
    std::array<uint64_t, 1> sum{};

    bool operator==(const statistics&) const = default;
};

template <class Sink>
statistics examine(sluice::file_source file, Sink&& running_sums) {
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<bytes>()
            .compute<reads<bytes>, updates<histogram>, uses<chunk_histogram, temporary>>(
                count_bytes)
            .compute<reads<bytes>, writes<sums>, uses<temporary>>(sum_within_chunk)
            .compute<updates<sums, total>>(add_earlier_chunks)
            .copy_out<sums>()
            .copy_out<total>()
            .copy_out<histogram>(std::plus<>())
            .create<chunk_histogram>([] { return sluice::device_buffer<unsigned>(byte_values); })
            .build();

    statistics found;
    pipeline.run(sluice::from<bytes>(file), sluice::to<sums>(running_sums),
                 sluice::to<total>(found.sum), sluice::to<histogram>(found.counts));
    return found;
}

int print_statistics(const char* path, const char* sums_path) {
    sluice::file_source file(path);
    sluice::file_sink running_sums(sums_path);
    const statistics found = examine(std::move(file), running_sums);
    running_sums.close();
    for (int value = 0; value < byte_values; ++value)
        if (found.counts[value] != 0) std::printf("%02x %" PRIu64 "\n", value, found.counts[value]);
    std::printf("sum %" PRIu64 "\n", found.sum[0]);
    return 0;
}

int check_against_cpu() {
    // Enough for the sum to pass 2^32.
    std::vector<uint8_t> data(30'000'017);
    example::noise random(1);
    for (uint8_t& each : data) each = static_cast<uint8_t>(random.bits() | (random.bits() & 0xc0));

    const auto close = [](std::FILE* opened) { std::fclose(opened); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::tmpfile(), close);
    if (!file || std::fwrite(data.data(), 1, data.size(), file.get()) != data.size() ||
        std::fseek(file.get(), 0, SEEK_SET) != 0)
        throw std::runtime_error("cannot write a temporary file");

    statistics expected;
    std::size_t seen = 0;
    int wrong = 0;
    const auto compare = [&](std::span<const uint64_t> running_sums) {
        for (const uint64_t sum : running_sums) {
            const uint8_t value = data.at(seen++);
            ++expected.counts[value];
            expected.sum[0] += value;
            wrong += sum != expected.sum[0];
        }
    };
    const statistics found = examine({fileno(file.get()), "a temporary file"}, compare);
    wrong += (seen != data.size()) + (found != expected);
    return example::verdict("the number of wrong results", wrong, 0);
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 3) return example::usage("byte_statistics [FILE [SUMS]]");
    return example::guarded("byte_statistics", [&] {
        if (argc == 1) return check_against_cpu();
        return print_statistics(argv[1], argc == 3 ? argv[2] : "/dev/null");
    });
}
