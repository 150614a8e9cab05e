// Runs one pipeline on one stream and on several, and shows both runs.
//
//   timeline [--mib=N] [--svg=FILE] [--json=FILE]

#include <sluice/pipeline.hpp>
#include <sluice/trace.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

struct seeds : sluice::buffer<float> {};
struct roots : sluice::buffer<float> {};

// On an H100 this many rounds take about as long as the copy in.
constexpr int rounds = sluice::uses_gpu ? 165 : 30;

void take_roots(sluice::chunk c, sluice::device_span<const float> in,
                sluice::device_span<float> out) {
    sluice::for_each(c.stream, in.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        const float square = in[i];
        float root = square;
        for (int round = 0; round < rounds; ++round) root = (root + square / root) / 2;
        out[i] = root;
    });
}

sluice::trace trace_run(const char* name, const sluice::options& options,
                        const sluice::pinned_buffer<float>& input) {
    sluice::pinned_buffer<float> output(input.size());
    auto pipeline = sluice::make_pipeline()
                        .copy_in<seeds>()
                        .compute<sluice::reads<seeds>, sluice::writes<roots>>(
                            take_roots, sluice::named{"square roots"})
                        .copy_out<roots>()
                        .build(options);
    // A first run also loads the kernel.
    pipeline.run(sluice::from<seeds>(input), sluice::to<roots>(output));

    sluice::trace trace({.name = name});
    pipeline.run(sluice::from<seeds>(input), sluice::to<roots>(output), sluice::traced(trace));
    std::puts(sluice::to_text(trace).c_str());

    for (std::size_t i = 0; i < input.size(); ++i)
        if (!(std::abs(output[i] - std::sqrt(input[i])) < 1e-3F))
            throw std::runtime_error("a root is wrong");
    return trace;
}

void save(const std::string& path, const std::string& text) {
    if (path.empty()) return;
    std::FILE* const file = std::fopen(path.c_str(), "w");
    const bool written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
    if (file == nullptr || std::fclose(file) != 0 || !written)
        throw std::runtime_error("cannot write " + path);
}

struct settings {
    std::size_t mib = 192;
    std::string svg_path;
    std::string json_path;
};

settings parse(int argc, char** argv) {
    settings given;
    for (int i = 1; i < argc; ++i) {
        const std::string_view argument = argv[i];
        const char* const value = argv[i] + (argument.find('=') + 1);
        if (argument.starts_with("--svg=")) {
            given.svg_path = value;
        } else if (argument.starts_with("--json=")) {
            given.json_path = value;
        } else if (argument.starts_with("--mib=")) {
            char* end = nullptr;
            given.mib = std::strtoul(value, &end, 10);
            if (*end != '\0' || given.mib < 1 || given.mib > 65536)
                throw std::runtime_error("--mib takes a number from 1 to 65536");
        } else {
            throw std::runtime_error("usage: timeline [--mib=N] [--svg=FILE] [--json=FILE]");
        }
    }
    return given;
}

} // namespace

int main(int argc, char** argv) try {
    const settings given = parse(argc, argv);
    sluice::pinned_buffer<float> input((given.mib << 20) / sizeof(float));
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(1 + i % 1000);

    const std::size_t chunk_items = (input.size() + 11) / 12;
    const sluice::trace serial =
        trace_run("Serial", {.streams = 1, .chunk_items = chunk_items}, input);
    const sluice::trace overlapped = trace_run("Overlapped", {.chunk_items = chunk_items}, input);

    save(given.svg_path, sluice::to_svg(serial, overlapped));
    save(given.json_path, sluice::to_chrome_json(overlapped));
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
