// find_lines STRING [FILE]
//
// Prints the lines that contain STRING, as `LC_ALL=C grep -a -F -e STRING` does. Without FILE, or
// with -, it reads standard input. It exits with 0 if a line matched, 1 if none did, and 2 after an
// error. A line, with its newline, may have up to 4 MiB.

#include <sluice/io.hpp>
#include <sluice/pipeline.hpp>

#include <cstdio>
#include <cstring>
#include <string>

#include <unistd.h>

namespace {

using sluice::appends, sluice::device_span, sluice::reads, sluice::uses;

struct text : sluice::buffer<char> {};
struct matches : sluice::buffer<char> {};
struct wanted : sluice::constant<char> {};
struct tallies : sluice::per_slot<sluice::device_buffer<unsigned>> {};

// One thread looks at the lines that start in one tile. To keep them in order, the threads first
// count what they will write, by tile and by group of tiles.
constexpr std::size_t chunk_bytes = std::size_t{4} << 20;
constexpr std::size_t tile_bytes = 128;
constexpr std::size_t tiles_in_group = 128;
constexpr std::size_t most_tiles = chunk_bytes / tile_bytes;
constexpr std::size_t most_groups = most_tiles / tiles_in_group;

struct search {
    device_span<const char> lines;
    /// Each ends with a newline. As with grep, a STRING of several lines is several strings.
    device_span<const char> strings;

    /// Returns the size of the tile's matching lines, and unless `out` is null writes them there.
    SLUICE_HOST_DEVICE unsigned select(std::size_t tile, char* out) const {
        const char* const end = lines.end();
        const char* line = lines.begin() + tile * tile_bytes;
        const char* const tile_end = line + tile_bytes < end ? line + tile_bytes : end;
        if (tile != 0)
            while (line < tile_end && line[-1] != '\n') ++line;

        unsigned size = 0;
        while (line < tile_end) {
            const char* line_end = line;
            while (line_end < end && *line_end != '\n') ++line_end;
            if (is_match(line, line_end)) {
                const auto length = static_cast<unsigned>(line_end - line);
                if (out != nullptr) {
                    memcpy(out + size, line, length);
                    out[size + length] = '\n';
                }
                size += length + 1;
            }
            line = line_end + 1;
        }
        return size;
    }

    SLUICE_HOST_DEVICE bool is_match(const char* line, const char* line_end) const {
        for (const char* string = strings.begin(); string != strings.end();) {
            std::ptrdiff_t length = 0;
            while (string[length] != '\n') ++length;
            for (const char* at = line; line_end - at >= length; ++at) {
                std::ptrdiff_t same = 0;
                while (same < length && at[same] == string[same]) ++same;
                if (same == length) return true;
            }
            string += length + 1;
        }
        return false;
    }
};

void select_lines(sluice::chunk c, device_span<const char> lines, device_span<const char> strings,
                  sluice::appender<char> out, sluice::device_buffer<unsigned>& counts) {
    const search job{lines, strings};
    const std::size_t tiles = (lines.size() + tile_bytes - 1) / tile_bytes;
    unsigned* const by_group = counts.data();
    unsigned* const by_tile = by_group + most_groups;

    sluice::fill(c.stream, counts.span().first(most_groups), 0);
    sluice::for_each(c.stream, tiles, [=] SLUICE_HOST_DEVICE(std::size_t tile) {
        by_tile[tile] = job.select(tile, nullptr);
        if (by_tile[tile] != 0) sluice::atomic_add(by_group[tile / tiles_in_group], by_tile[tile]);
    });
    sluice::for_each(c.stream, tiles, [=] SLUICE_HOST_DEVICE(std::size_t tile) {
        const bool is_last = tile + 1 == tiles;
        if (by_tile[tile] == 0 && !is_last) return;
        const std::size_t group = tile / tiles_in_group;
        unsigned before = 0;
        for (std::size_t i = 0; i < group; ++i) before += by_group[i];
        for (std::size_t i = group * tiles_in_group; i < tile; ++i) before += by_tile[i];
        job.select(tile, out.data() + before);
        if (is_last) *out.count() = before + by_tile[tile];
    });
}

bool print_matches(const std::string& strings, sluice::file_source input) {
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<wanted>()
            .copy_in<text>()
            .cut<text>(sluice::after_each('\n'))
            .compute<reads<text, wanted>, appends<matches>, uses<tallies>>(select_lines)
            .at_most<matches>(chunk_bytes + 1) // A last line without a newline gets one.
            .create<tallies>(
                [] { return sluice::device_buffer<unsigned>(most_groups + most_tiles); })
            .copy_out<matches>()
            .build({.depth = 4, .chunk_items = chunk_bytes});

    sluice::file_sink output(STDOUT_FILENO, "standard output");
    const sluice::run_report report = pipeline.run(
        sluice::from<wanted>(strings), sluice::from<text>(input), sluice::to<matches>(output));
    return report.bytes_out != 0;
}

sluice::file_source open_input(const std::string& path) {
    if (path == "-") return {STDIN_FILENO, "standard input"};
    return sluice::file_source(path);
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 2 || argc > 3) {
        std::fputs("usage: find_lines STRING [FILE]\n", stderr);
        return 2;
    }
    try {
        const std::string strings = std::string(argv[1]) + '\n';
        return print_matches(strings, open_input(argc == 3 ? argv[2] : "-")) ? 0 : 1;
    } catch (const std::exception& failure) {
        const auto* const own = dynamic_cast<const sluice::error*>(&failure);
        if (own != nullptr && std::strcmp(own->operation(), "record") == 0)
            std::fprintf(stderr, "find_lines: a line is longer than %zu bytes\n", chunk_bytes);
        std::fprintf(stderr, "find_lines: %s\n", failure.what());
        return 2;
    }
}
