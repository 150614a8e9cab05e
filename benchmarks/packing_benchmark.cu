// Packed and converted views of a pageable GiB, against the link and the host's read rate.

#include "../examples/packing/revenue_query.hpp"

#include <baselines/host_read.hpp>
#include <baselines/query.cuh>
#include <sluice/copier.hpp>

#include <cuda_bf16.h>

#include <numeric>

namespace {

using bench::must, plain::gib, plain::mib;
using sluice::device_span, sluice::from, sluice::reads, sluice::to, sluice::writes;

template <class T>
struct input : sluice::buffer<T> {};
template <class T>
struct output : sluice::buffer<T> {};

template <class T, class Function>
std::vector<T> generate(std::size_t count, Function value_at) {
    std::vector<T> values(count);
    plain::on_all_cores(count, [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) values[i] = value_at(i);
    });
    return values;
}

template <class T>
std::vector<T> integers(int bits) {
    return generate<T>(gib / sizeof(T), [bits](std::size_t i) {
        return static_cast<T>(sluice::detail::scramble(1, i) >> (64 - bits));
    });
}

/// One copy of a pinned GiB. Its memory serves all cases.
struct pinned_link {
    plain::floats pinned = plain::pinned_floats(gib / sizeof(float));
    plain::floats device = plain::device_floats(gib / sizeof(float));

    static const pinned_link& get() {
        static const pinned_link* const made = new pinned_link;
        return *made;
    }

    bench::rival rival() const {
        return {"link",
                [this] { must(cudaMemcpy(device.get(), pinned.get(), gib, cudaMemcpyDefault)); }};
    }
};

template <class T>
struct count_differences {
    const T *a, *b;
    unsigned* count;

    __device__ void operator()(std::size_t i) const {
        if (a[i] != b[i]) atomicAdd(count, 1);
    }
};

/// Uploads by a pipeline whose stage puts each chunk in its place, and by the copier.
template <class T>
class uploads {
public:
    /// `expected` is what must arrive.
    explicit uploads(const std::vector<T>& expected)
        : expected_(expected.size()), arrived_(expected.size()) {
        copier_.copy(stream_, expected, expected_);
        stream_.sync();
    }

    template <class View>
    bench::rival by_pipeline(std::string name, View view, const sluice::options& options = {}) {
        const auto built = std::make_shared<pipeline>(
            sluice::make_pipeline()
                .copy_in<input<T>>()
                .template compute<reads<input<T>>>(
                    [all = arrived_.data()](sluice::chunk c, device_span<const T> in) {
                        must(cudaMemcpyAsync(all + c.offset, in.data(), in.size() * sizeof(T),
                                             cudaMemcpyDefault, c.stream));
                    })
                .build(options));
        return checked(std::move(name), [built, view] { built->run(from<input<T>>(view)); });
    }

    template <class View>
    bench::rival by_copier(std::string name, View view) {
        return checked(std::move(name), [this, view] {
            copier_.copy(stream_, view, arrived_);
            stream_.sync();
        });
    }

private:
    using pipeline = sluice::pipeline<sluice::inputs<input<T>>, sluice::outputs<>>;

    bench::rival checked(std::string name, std::function<void()> run) {
        const auto poison = [this] {
            must(cudaMemsetAsync(arrived_.data(), 0xff, arrived_.size_bytes(), stream_));
            stream_.sync();
        };
        const auto verify = [this] {
            differences_[0] = 0;
            sluice::for_each(
                stream_, arrived_.size(),
                count_differences<T>{arrived_.data(), expected_.data(), differences_.data()});
            stream_.sync();
            return differences_[0] == 0;
        };
        return {std::move(name), std::move(run), poison, verify};
    }

    sluice::stream stream_;
    sluice::copier copier_;
    sluice::device_buffer<T> expected_, arrived_;
    sluice::pinned_buffer<unsigned> differences_{1};
};

/// Races, and adds each rival's rate in GB/s of the user's bytes.
bench::timings race_rates(benchmark::State& state, const std::vector<bench::rival>& rivals) {
    const bench::timings times = bench::race(state, rivals);
    for (const bench::rival& each : rivals)
        state.counters[each.name + "_gb_s"] = 1e-9 * gib / times.median(each.name);
    return times;
}

void packed_ids(benchmark::State& state) {
    const std::vector<std::int64_t> ids = integers<std::int64_t>(16);
    const std::span pinned(reinterpret_cast<std::int64_t*>(pinned_link::get().pinned.get()),
                           ids.size());
    std::ranges::copy(ids, pinned.begin());
    const std::uint64_t expected = std::accumulate(
        ids.begin(), ids.end(), std::uint64_t{0},
        [](std::uint64_t sum, std::int64_t id) { return sum + static_cast<std::uint64_t>(id); });
    plain::host_reader reader(ids);
    std::uint64_t sum = 0;
    uploads up(ids);
    std::vector<bench::rival> rivals = {pinned_link::get().rival(),
                                        {"host_read", [&] { sum = reader.sum(); }, [&] { sum = 0; },
                                         [&] { return sum == expected; }},
                                        up.by_pipeline("plain", std::span(ids)),
                                        up.by_pipeline("packed", sluice::packed(ids)),
                                        up.by_pipeline("packed_pinned", sluice::packed(pinned)),
                                        up.by_copier("packed_by_copier", sluice::packed(ids))};
    for (const int threads : {2, 4, 8})
        rivals.push_back(up.by_pipeline("packed_on_" + std::to_string(threads), sluice::packed(ids),
                                        {.threads = threads}));

    const bench::timings times = race_rates(state, rivals);
    bench::report_floor(state, "packed_of_host_read",
                        times.median("host_read") / times.median("packed"));
    bench::report_floor(state, "packed_over_link", times.median("link") / times.median("packed"));
}

template <class T, int Bits>
void packed_range(benchmark::State& state) {
    const std::vector<T> values = integers<T>(Bits);
    uploads up(values);
    const bench::timings times =
        race_rates(state, {pinned_link::get().rival(), up.by_pipeline("plain", std::span(values)),
                           up.by_pipeline("packed", sluice::packed(values))});
    if (Bits == 8 * sizeof(T))
        bench::report_ceiling(state, "unpackable_over_plain",
                              times.median("packed") / times.median("plain"));
}

template <class T>
struct halve {
    device_span<const T> in;
    device_span<T> out;

    __device__ void operator()(std::size_t i) const { out[i] = static_cast<float>(in[i]) / 2; }
};

template <class T>
auto halving(const sluice::options& options = {}) {
    return sluice::make_pipeline()
        .copy_in<input<T>>()
        .template compute<reads<input<T>>, writes<output<T>>>(
            [](sluice::chunk c, device_span<const T> in, device_span<T> out) {
                sluice::for_each(c.stream, in.size(), halve<T>{in, out});
            })
        .template copy_out<output<T>>()
        .build(options);
}

void converted_floats(benchmark::State& state) {
    using narrow = __nv_bfloat16;
    const std::vector<float> in = generate<float>(gib / sizeof(float), plain::input_at);
    std::vector<float> out(in.size());
    uploads up(
        generate<narrow>(in.size(), [&](std::size_t i) { return __float2bfloat16_rn(in[i]); }));
    auto as_floats = halving<float>();
    auto as_narrow = halving<narrow>();
    const plain::job exact{in, out, 0, plain::one_period([&](std::size_t i) { return in[i] / 2; })};
    const plain::job rounded{in, out, 0, plain::one_period([&](std::size_t i) {
                                 return __bfloat162float(__float2bfloat16_rn(in[i])) / 2;
                             })};

    const bench::timings times = race_rates(
        state, {pinned_link::get().rival(), up.by_pipeline("converted", sluice::converted(in)),
                up.by_copier("converted_by_copier", sluice::converted(in)),
                exact.rival("round_trip",
                            [&] { as_floats.run(from<input<float>>(in), to<output<float>>(out)); }),
                rounded.rival("narrow_round_trip", [&] {
                    as_narrow.run(from<input<narrow>>(sluice::converted(in)),
                                  to<output<narrow>>(sluice::converted(out)));
                })});
    bench::report_floor(state, "converted_over_link",
                        times.median("link") / times.median("converted"));
    bench::report_floor(state, "converted_round_trip",
                        times.median("round_trip") / times.median("narrow_round_trip"));
}

void revenue_query(benchmark::State& state) {
    const query::line_items table(gib / 28 / 1024 * 1024);
    const unsigned long long expected = query::revenue_on_cpu(table);
    const plain::pinned_query hand(table);
    const std::size_t chunk = plain::sweep<std::size_t>(
        {mib / 4, mib, 4 * mib, 16 * mib}, 8, [&](std::size_t rows) { hand.by_copies(rows); });
    auto pipeline = query::build();
    unsigned long long found = 0;
    const auto checked = [&](std::string name, auto run) {
        return bench::rival{std::move(name), [&found, run] { found = run(); }, [&] { found = 0; },
                            [&] { return found == expected; }};
    };

    const bench::timings times =
        race_rates(state, {checked("hand_copies", [&] { return hand.by_copies(chunk); }),
                           checked("hand_mapped", [&] { return hand.mapped(); }),

                           checked("packed", [&] { return query::run(pipeline, table).revenue; })});
    const sluice::run_report report = query::run(pipeline, table).report;
    state.counters["over_copies"] = times.median("hand_copies") / times.median("packed");
    state.counters["shrinks_by"] =
        static_cast<double>(report.bytes_in) / static_cast<double>(report.link_bytes_in);
    bench::report_floor(state, "query_over_pinned",
                        std::min(times.median("hand_copies"), times.median("hand_mapped")) /
                            times.median("packed"));
}

void add_case(const char* name, void (*function)(benchmark::State&), int rounds) {
    benchmark::RegisterBenchmark(name, function)->Iterations(rounds)->Unit(benchmark::kMillisecond);
}

const bool registered = [] {
    add_case("ids", packed_ids, 15);
    add_case("range/int64_of_30_bits", packed_range<std::int64_t, 30>, 9);
    add_case("range/int32_of_16_bits", packed_range<std::int32_t, 16>, 9);
    add_case("random", packed_range<std::int64_t, 64>, 25);
    add_case("floats", converted_floats, 15);
    add_case("query", revenue_query, 25);
    return true;
}();

} // namespace
