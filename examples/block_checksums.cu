// block_checksums FILE: the CRC-32 (zlib's) of every 4,096-byte block of a file, one a line.

#include <sluice/io.hpp>
#include <sluice/pipeline.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include <sys/stat.h>

namespace {

using sluice::device_span;

constexpr std::size_t block_bytes = 4096;

struct bytes : sluice::buffer<unsigned char> {};
struct checksums : sluice::buffer<std::uint32_t> {};
struct tables : sluice::constant<std::uint32_t> {};

/// Four tables, for a byte that has 0 to 3 more behind it, so that a word takes one round.
std::vector<std::uint32_t> make_tables() {
    std::vector<std::uint32_t> table(4 * 256);
    for (std::uint32_t i = 0; i < table.size(); ++i) {
        std::uint32_t crc = i < 256 ? i : table[i - 256];
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 != 0 ? 0xedb88320 : 0);
        table[i] = crc;
    }
    return table;
}

struct checksum_block {
    device_span<const unsigned char> data;
    device_span<const std::uint32_t> table;
    device_span<std::uint32_t> sums;

    struct alignas(16) quad {
        std::uint32_t words[4];
    };

    SLUICE_HOST_DEVICE void operator()(std::size_t block) const {
        std::size_t at = block * block_bytes;
        const std::size_t end = at + block_bytes < data.size() ? at + block_bytes : data.size();
        std::uint32_t crc = 0xffffffff;
        for (; at + sizeof(quad) <= end; at += sizeof(quad)) {
            const quad loaded = *reinterpret_cast<const quad*>(&data[at]); // Slots are aligned.
            for (const std::uint32_t word : loaded.words) {
                crc ^= word;
                crc = table[768 + (crc & 255)] ^ table[512 + (crc >> 8 & 255)] ^
                      table[256 + (crc >> 16 & 255)] ^ table[crc >> 24];
            }
        }
        for (; at < end; ++at) crc = table[(crc ^ data[at]) & 255] ^ (crc >> 8);
        sums[block] = ~crc;
    }
};

void checksum_chunk(sluice::chunk c, device_span<const unsigned char> data,
                    device_span<const std::uint32_t> table, device_span<std::uint32_t> sums) {
    sluice::for_each(c.stream, sums.size(), checksum_block{data, table, sums});
}

/// Folds checksums into one number, to compare the two ways of finding them.
std::uint64_t fold(std::uint64_t digest, std::span<const std::uint32_t> sums) {
    for (const std::uint32_t sum : sums) digest = digest * 1099511628211 + sum;
    return digest;
}

void print(std::span<const std::uint32_t> sums) {
    std::string lines(9 * sums.size(), '\n');
    for (std::size_t i = 0; i < sums.size(); ++i)
        for (std::size_t digit = 0; digit < 8; ++digit)
            lines[9 * i + digit] = "0123456789abcdef"[sums[i] >> (28 - 4 * digit) & 15];
    if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size() ||
        std::fflush(stdout) != 0)
        throw std::runtime_error("cannot write to standard output");
}

/// Read, copy, compute and copy in series, in pieces of 64 MiB. Returns the seconds that it took,
/// or 0 if its result is not `digest`, as when the file has changed.
double time_in_series(const char* path, const std::vector<std::uint32_t>& table,
                      std::uint64_t digest) {
    const sluice::stream stream;
    std::vector<unsigned char> piece(std::size_t{64} << 20);
    std::vector<std::uint32_t> sums(piece.size() / block_bytes);
    sluice::device_buffer<unsigned char> device_piece(piece.size());
    sluice::device_buffer<std::uint32_t> device_sums(sums.size()), device_table(table.size());
    std::FILE* const file = std::fopen(path, "rb");
    if (file == nullptr) return 0;

    const auto start = std::chrono::steady_clock::now();
    std::uint64_t found = 0;
    sluice::copy(stream, table, device_table);
    while (const std::size_t size = std::fread(piece.data(), 1, piece.size(), file)) {
        const std::size_t blocks = (size + block_bytes - 1) / block_bytes;
        const device_span<unsigned char> data = device_piece.span().first(size);
        sluice::copy(stream, std::span(piece).first(size), data);
        sluice::for_each(stream, blocks, checksum_block{data, device_table, device_sums});
        sluice::copy(stream, device_sums.span().first(blocks), std::span(sums).first(blocks));
        stream.sync();
        found = fold(found, std::span(sums).first(blocks));
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::fclose(file);
    return found == digest ? taken.count() : 0;
}

void checksum_file(const char* path) {
    sluice::file_source file(path);
    const std::vector<std::uint32_t> table = make_tables();

    auto pipeline =
        sluice::make_pipeline()
            .width<bytes>(block_bytes, sluice::partial_last)
            .copy_in<tables>()
            .copy_in<bytes>()
            .compute<sluice::reads<bytes, tables>, sluice::writes<checksums>>(checksum_chunk)
            .copy_out<checksums>()
            .build({.streams = 10}); // A chunk's kernel fills few SMs, so let eight run at once.
    const sluice::run_report report = pipeline.run(
        sluice::from<tables>(table), sluice::from<bytes>(file),
        sluice::to<checksums>([](std::span<const std::uint32_t> sums) { print(sums); }));

    if (!sluice::uses_gpu) {
        std::fputs("host back end (no GPU, so no timing)\n", stderr);
        return;
    }
    const auto size = static_cast<double>(report.bytes_in - table.size() * sizeof table[0]);
    std::fprintf(stderr, "CUDA back end: %.1f MB at %.2f GB/s\n", size / 1e6,
                 size / 1e9 / report.seconds);

    // That run may have waited for the disk, which a serial one would not. So compare a second.
    struct stat status = {};
    if (size == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return;
    sluice::file_source same_file(path);
    std::uint64_t digest = 0;
    const sluice::run_report again =
        pipeline.run(sluice::from<tables>(table), sluice::from<bytes>(same_file),
                     sluice::to<checksums>([&](std::span<const std::uint32_t> sums) {
                         digest = fold(digest, sums);
                     }));
    const double serial = time_in_series(path, table, digest);
    if (serial == 0 || again.bytes_in != report.bytes_in) return;
    std::fprintf(stderr,
                 "again: %.2f GB/s, %.2fx the speed of read, copy, compute, copy in series\n",
                 size / 1e9 / again.seconds, serial / again.seconds);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: block_checksums FILE\n", stderr);
        return 2;
    }
    try {
        checksum_file(argv[1]);
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "block_checksums: %s\n", failure.what());
        return 1;
    }
}
