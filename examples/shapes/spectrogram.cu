// spectrogram [FILE]
//
// Draws the spectrogram of 16-bit mono samples as they arrive, one line of text for each 256:
//
//     arecord -t raw -f S16_LE -r 16000 | spectrogram -
//
// Without an argument it checks itself against a direct DFT on the CPU.

#include "example.hpp"

#include <sluice/pipeline.hpp>

#include <cufft.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>
#include <future>
#include <memory>
#include <numbers>
#include <span>
#include <string>
#include <vector>

namespace {

using sluice::device_span, sluice::reads, sluice::uses, sluice::writes;

// An item is one hop. Its frame is that hop and the three before it, with silence at the start.
constexpr std::size_t hop = 256;
constexpr std::size_t frame_size = 1024;
constexpr std::size_t bins = frame_size / 2 + 1;
constexpr std::size_t frames_in_chunk = 16;
constexpr double full_scale = 32768.0 * frame_size / 4; ///< The peak of the loudest sine.

void require(cufftResult result, const char* call) {
    if (result != CUFFT_SUCCESS)
        throw std::runtime_error(std::string(call) + " failed with code " + std::to_string(result));
}

/// A plan has a work area, so chunks in flight cannot share one.
class fft_plan {
public:
    fft_plan() {
        require(cufftPlan1d(&handle_, frame_size, CUFFT_R2C, frames_in_chunk), "cufftPlan1d");
    }
    fft_plan(const fft_plan&) = delete;
    fft_plan& operator=(const fft_plan&) = delete;
    ~fft_plan() { cufftDestroy(handle_); }

    void run(sluice::stream_ref on, float* in, cufftComplex* out) const {
        require(cufftSetStream(handle_, on), "cufftSetStream");
        require(cufftExecR2C(handle_, in, out), "cufftExecR2C");
    }

private:
    cufftHandle handle_ = 0;
};

struct samples : sluice::buffer<std::int16_t> {};
struct frames : sluice::buffer<float> {};
struct spectra : sluice::buffer<cufftComplex> {};
struct magnitudes : sluice::buffer<float> {};
struct plan : sluice::per_slot<fft_plan> {};

void frame_and_transform(sluice::chunk c, device_span<const std::int16_t> in,
                         device_span<float> windowed, device_span<cufftComplex> out,
                         fft_plan& fft) {
    // The plan is for a full chunk, which a slot always has room for. Silence fills the rest.
    sluice::for_each(c.stream, c.capacity * frame_size, [=] __device__(std::size_t i) {
        const std::size_t n = i % frame_size;
        const float hann = 0.5F - 0.5F * cospif(2.0F * static_cast<float>(n) / frame_size);
        const std::size_t sample = i / frame_size * hop + n;
        windowed.data()[i] = i < windowed.size() ? hann * static_cast<float>(in[sample]) : 0;
    });
    fft.run(c.stream, windowed.data(), out.data());
}

void measure(sluice::chunk c, device_span<const cufftComplex> in, device_span<float> out) {
    sluice::for_each(c.stream, out.size(), [=] __device__(std::size_t i) {
        out[i] = hypotf(in[i].x, in[i].y) / static_cast<float>(full_scale);
    });
}

/// Fills the start of its argument with samples, and returns how many: 0 at the end.
using recorder = std::function<std::size_t(std::span<std::int16_t>)>;
using display = std::function<void(std::span<const float>)>;

void produce(sluice::feed<std::int16_t, float>& feed, const recorder& record) {
    std::array<std::int16_t, 32 * hop> block{};
    std::size_t total = 0;
    while (const std::size_t count = record(block)) {
        feed.push(std::span(block).first(count));
        feed.flush();
        total += count;
    }
    block.fill(0);
    feed.push(std::span(block).first((hop - total % hop) % hop));
}

/// Calls `show` with each frame's magnitudes, while another thread records.
void analyse(const recorder& record, const display& show) {
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<samples>()
            .width<samples>(hop)
            .halo<samples>(frame_size / hop - 1, 0)
            .compute<reads<samples>, writes<frames, spectra>, uses<plan>>(frame_and_transform)
            .compute<reads<spectra>, writes<magnitudes>>(measure)
            .copy_out<magnitudes>()
            .width<frames>(frame_size)
            .width<spectra>(bins)
            .width<magnitudes>(bins)
            .build({.depth = 4, .chunk_items = frames_in_chunk});

    auto feed = pipeline.start_feed<samples, magnitudes>();
    auto producer = std::async(std::launch::async, [&] {
        try {
            produce(feed, record);
        } catch (...) {
            feed.cancel(); // Else `take` would wait for ever.
            throw;
        }
        feed.close();
    });
    const auto show_frames = [&](std::span<const float> chunk) {
        for (std::size_t at = 0; at < chunk.size(); at += bins) show(chunk.subspan(at, bins));
    };
    try {
        while (feed.take(show_frames)) {
        }
    } catch (...) {
        feed.cancel(); // Else `push` would wait for ever.
        throw;
    }
    producer.get();
}

/// Low frequencies are on the left, and each shade is 8 dB.
void draw(std::span<const float> frame) {
    constexpr std::size_t bins_in_column = 8;
    for (std::size_t first = 0; first + bins_in_column <= bins; first += bins_in_column) {
        const float peak = std::ranges::max(frame.subspan(first, bins_in_column));
        const float shade = std::clamp(10 + 20 * std::log10(peak) / 8, 0.0F, 9.0F);
        std::putchar(" .:-=+*#%@"[static_cast<int>(shade)]);
    }
    std::putchar('\n');
    std::fflush(stdout);
}

int draw_file(const std::string& path) {
    const auto close = [](std::FILE* opened) { std::fclose(opened); };
    const std::unique_ptr<std::FILE, decltype(close)> file(
        path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
    if (!file) throw std::runtime_error("cannot open '" + path + "': " + std::strerror(errno));

    const auto record = [&](std::span<std::int16_t> room) {
        const std::size_t count = std::fread(room.data(), sizeof room[0], hop, file.get());
        if (std::ferror(file.get()) != 0)
            throw std::runtime_error("cannot read '" + path + "': " + std::strerror(errno));
        return count;
    };
    analyse(record, draw);
    return 0;
}

std::vector<double> direct_dft(const std::vector<std::int16_t>& audio) {
    std::vector<std::complex<double>> roots(frame_size);
    for (std::size_t n = 0; n < frame_size; ++n)
        roots[n] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(n) / frame_size);

    std::vector<double> padded(frame_size - hop);
    padded.insert(padded.end(), audio.begin(), audio.end());
    padded.resize(padded.size() + hop - 1);

    std::vector<double> result;
    for (std::size_t start = 0; start + frame_size <= padded.size(); start += hop) {
        for (std::size_t bin = 0; bin < bins; ++bin) {
            std::complex<double> sum;
            for (std::size_t n = 0; n < frame_size; ++n)
                sum += padded[start + n] * (1 - roots[n].real()) / 2 * roots[bin * n % frame_size];
            result.push_back(std::abs(sum) / full_scale);
        }
    }
    return result;
}

int check_against_cpu() {
    example::noise random(1);
    std::vector<std::int16_t> chirp(90 * hop + 77);
    for (std::size_t i = 0; i < chirp.size(); ++i) {
        const double tone = std::sin(5e-5 * static_cast<double>(i * i));
        chirp[i] = static_cast<std::int16_t>(20000 * tone + 2000 * random.real());
    }

    // Blocks of any size arrive, from one sample to more than a chunk.
    std::span<const std::int16_t> rest = chirp;
    const auto record = [&](std::span<std::int16_t> room) {
        const std::size_t most = room.size() >> random.bits() % 6;
        const std::size_t count = std::min(1 + random.bits() % most, rest.size());
        std::copy_n(rest.begin(), count, room.begin());
        rest = rest.subspan(count);
        return count;
    };
    std::vector<float> found;
    analyse(record, [&](std::span<const float> frame) {
        found.insert(found.end(), frame.begin(), frame.end());
    });

    const std::vector<double> expected = direct_dft(chirp);
    if (found.size() != expected.size()) throw std::runtime_error("the number of frames is wrong");
    double error = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
        error = example::worse(error, std::abs(found[i] - expected[i]));
    return example::verdict("the largest error, as a part of full scale,", error, 1e-5);
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 2) return example::usage("spectrogram [FILE]");
    return example::guarded("spectrogram",
                            [&] { return argc == 2 ? draw_file(argv[1]) : check_against_cpu(); });
}
