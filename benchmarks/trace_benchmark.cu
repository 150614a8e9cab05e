// What tracing costs, whether its times are true, and whether each workload gets its verdict.
// With TRACE_DIRECTORY set, each workload's report and exports are left there.

#include "harness/harness.hpp"

#include <sluice/pipeline.hpp>
#include <sluice/trace.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string>
#include <vector>

namespace {

using sluice::bottleneck, sluice::device_span, sluice::from, sluice::to, sluice::traced;

struct samples : sluice::buffer<float> {};
struct levels : sluice::buffer<float> {};
using pipeline = sluice::pipeline<sluice::inputs<samples>, sluice::outputs<levels>>;

constexpr std::size_t floats_in_mib = (1 << 20) / sizeof(float);

struct chain {
    const float* in;
    float* out;
    int length;

    SLUICE_HOST_DEVICE void operator()(std::size_t i) const {
        float value = in[i];
        for (int link = 0; link < length; ++link) value = fmaf(value, 0.999F, 0.5F);
        out[i] = value;
    }
};

struct chain_body {
    int length;
    bool blocks = false;

    void operator()(sluice::chunk c, device_span<const float> in, device_span<float> out) const {
        sluice::for_each(c.stream, in.size(), chain{in.data(), out.data(), length});
        if (blocks) c.stream.sync();
    }
};

pipeline make_chain(chain_body body, const sluice::options& options = {}) {
    return sluice::make_pipeline()
        .copy_in<samples>()
        .compute<sluice::reads<samples>, sluice::writes<levels>>(body, sluice::named{"chain"})
        .copy_out<levels>()
        .build(options);
}

/// 1 GiB each way, and the chain whose kernel alone takes as long as the upload alone.
struct workload {
    sluice::pinned_buffer<float> input{1024 * floats_in_mib};
    sluice::pinned_buffer<float> output{input.size()};
    int balanced = 1024;

    workload() {
        for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i % 1021);
        const sluice::stream stream;
        sluice::device_buffer<float> device(input.size());
        const double upload = bench::median_seconds(3, [&] {
            sluice::copy(stream, input, device);
            stream.sync();
        });
        for (int round = 0; round < 3; ++round) {
            const double kernel = bench::median_seconds(1, [&] {
                sluice::for_each(stream, device.size(),
                                 chain{device.data(), device.data(), balanced});
                stream.sync();
            });
            balanced = static_cast<int>(balanced * upload / kernel);
        }
    }

    void poison() { std::fill(output.begin(), output.end(), -1.0F); }

    bool verify() const {
        std::vector<float> expected(1021);
        for (std::size_t i = 0; i < expected.size(); ++i)
            chain{input.data(), expected.data(), balanced}(i);
        for (std::size_t i = 0; i < output.size(); ++i)
            if (output[i] != expected[i % expected.size()]) return false;
        return true;
    }
};

workload& shared() {
    static workload data;
    return data;
}

double error_of(double value, double truth) { return std::abs(value / truth - 1); }

/// `chunk_mib` is 0 for the size that sluice chooses.
void cost(benchmark::State& state, std::size_t chunk_mib, const std::string& suffix) {
    workload& data = shared();
    pipeline chained = make_chain({data.balanced}, {.chunk_items = chunk_mib * floats_in_mib});
    const auto run = [&](auto... more) {
        chained.run(from<samples>(data.input), to<levels>(data.output), more...);
    };
    sluice::trace used;
    sluice::trace fresh;
    const auto poison = [&] { data.poison(); };
    const auto verify = [&] { return data.verify(); };
    const bench::timings times = bench::race(
        state, {{"plain", [&] { run(); }, poison, verify},
                {"traced", [&] { run(traced(used)); }, poison, verify},
                // A trace's first run also makes its events.
                {"first", [&] { run(traced(fresh)); }, poison, verify, [&] { fresh = {}; }}});
    bench::report_ceiling(state, "traced_over_plain" + suffix,
                          times.median("traced") / times.median("plain"));
    state.counters["first_over_plain"] = times.median("first") / times.median("plain");
    state.counters["report_ms"] = 1e3 * bench::seconds_of([&] { used.report(); });
}

/// The span of an overlapped run, and the sum of the steps of a serial one, against the wall clock.
void totals(benchmark::State& state) {
    workload& data = shared();
    pipeline overlapped = make_chain({data.balanced});
    pipeline serial = make_chain({data.balanced}, {.streams = 1});
    sluice::trace trace;
    const auto time = [&](pipeline& chained) {
        return bench::seconds_of([&] {
            chained.run(from<samples>(data.input), to<levels>(data.output), traced(trace));
        });
    };
    time(overlapped);
    time(serial);

    bench::timings errors;
    for ([[maybe_unused]] auto turn : state) {
        const double overlapped_wall = time(overlapped);
        errors.add("span", error_of(trace.report().seconds, overlapped_wall));
        const double serial_wall = time(serial);
        errors.add("sum", error_of(trace.report().work_seconds, serial_wall));
    }
    for (const std::string name : {"span", "sum"}) {
        state.counters[name + "_error"] = errors.median(name);
        state.counters[name + "_worst_error"] = errors.quantile(name, 1);
        bench::insist(errors.median(name) <= 0.05, "a trace's " + name + " is off by over 5%");
    }
}

void work_on_host(double seconds) {
    const double start = sluice::detail::now();
    while (sluice::detail::now() - start < seconds) {
    }
}

pipeline make_host_stage() {
    return sluice::make_pipeline()
        .copy_in<samples>()
        .compute<sluice::reads<samples>, sluice::writes<levels>>(chain_body{1})
        .compute_on_host<sluice::updates<levels>>(
            [](sluice::host_chunk, std::span<float> values) {
                for (float& value : values) value = std::tgamma(1 + value / 1000);
            },
            sluice::named{"gamma"})
        .copy_out<levels>()
        .build();
}

void keep(const std::string& name, const sluice::trace& trace) {
    const char* const directory = std::getenv("TRACE_DIRECTORY");
    if (directory == nullptr) return;
    const std::string stem = std::string(directory) + "/" + name;
    std::ofstream(stem + ".txt") << sluice::to_text(trace);
    std::ofstream(stem + ".svg") << sluice::to_svg(trace);
    std::ofstream(stem + ".json") << sluice::to_chrome_json(trace);
}

void verdicts(benchmark::State& state) {
    workload& data = shared();
    const std::span<const float> in(data.input.data(), 256 * floats_in_mib);
    const std::span<float> out(data.output.data(), in.size());
    std::vector<float> pageable(in.begin(), in.end());
    std::string wrong;

    // After a run to warm up, most of five must get the verdict: a busy host can spoil one.
    const auto expect = [&](const char* name, bottleneck expected, pipeline chained, auto&& input,
                            auto&& output, const auto&... more) {
        sluice::trace trace({.name = name});
        int right = 0;
        for (int round = -1; round < 5; ++round) {
            chained.run(from<samples>(input), to<levels>(output), traced(trace), more...);
            if (round >= 0 && trace.report().verdict == expected) ++right;
        }
        state.counters[std::string(name) + "_of_5"] = right;
        keep(name, trace);
        if (right < 3) wrong += sluice::to_text(trace);
    };
    auto slow_source = [chunks = 0](std::span<float> room) mutable -> std::size_t {
        if (++chunks % 65 == 0) return 0; // Each run gets 64.
        work_on_host(500e-6);
        return room.size();
    };
    const auto slow_sink = [](std::span<const float>) { work_on_host(500e-6); };

    for ([[maybe_unused]] auto turn : state) {
        const int balanced = data.balanced;
        expect("link", bottleneck::link, make_chain({1}), in, out);
        expect("kernel", bottleneck::kernel, make_chain({6 * balanced}), in, out);
        expect("staging", bottleneck::staging, make_chain({1}, {.threads = 2}), pageable, pageable);
        expect("host_stage", bottleneck::host_stage, make_host_stage(), in, out);
        expect("source", bottleneck::source, make_chain({1}), slow_source, out);
        expect("sink", bottleneck::sink, make_chain({1}), in, slow_sink);
        expect("small_chunks", bottleneck::small_chunks, make_chain({1}, {.chunk_items = 4096}),
               in.first(4096 * 10000), out.first(4096 * 10000));
        expect("few_chunks", bottleneck::few_chunks,
               make_chain({balanced}, {.chunk_items = in.size() / 2}), in, out);
        expect("blocking_body", bottleneck::blocking_body, make_chain({balanced, true}), in, out);
        expect("waits", bottleneck::waits, make_chain({balanced}, {.depth = 1}), in, out);
        expect("idle", bottleneck::idle, make_chain({1}), in, out,
               sluice::on_progress([](const sluice::progress&) { work_on_host(5e-3); }));
    }
    bench::insist(wrong.empty(), "these workloads got the wrong verdict:\n" + wrong);
}

BENCHMARK_CAPTURE(cost, chosen_chunks, 0, "")->Iterations(25)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(cost, 1_mib_chunks, 1, "_1mib")->Iterations(15)->Unit(benchmark::kMillisecond);

BENCHMARK(verdicts)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(totals)->Iterations(7)->Unit(benchmark::kMillisecond);

} // namespace
