// Halos, state, variable output and a host stage, each against its floor: the slowest stage alone,
// or all of the shape's copies at once, whichever is longer.

#include <chain_pipeline.cuh>

#include <bit>

namespace {

using chained::input, chained::output;
using plain::blocks_for, plain::gib;
using sluice::chunk, sluice::device_span, sluice::reads, sluice::updates, sluice::writes;

constexpr std::size_t count = gib / sizeof(float);

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Device memory for timing a kernel, or the copies, alone.
struct floor_rig {
    const plain::job work = chained::pinned_data::job(gib, plain::balanced_steps());
    const plain::floats in = plain::device_floats(count + 2), out = plain::device_floats(count);
    const plain::floats extra = plain::device_floats(2);
    const plain::stream up, down;

    floor_rig() {
        plain::copy_floats(in.get(), work.in.data(), count, up);
        up.sync();
    }

    /// `launch(stream)` is the shape's kernel on all the data.
    void race(benchmark::State& state, bench::rival shape, std::size_t floats_out, int trips,
              const std::function<void(cudaStream_t)>& launch,
              const std::function<void()>& host_stage = {}) const {
        const auto copies = [&] {
            for (int trip = 0; trip < trips; ++trip) {
                plain::copy_floats(in.get(), work.in.data(), count, up);
                plain::copy_floats(work.out.data(), out.get(), floats_out, down);
            }
            up.sync();
            down.sync();
        };
        const auto kernel = [&] {
            launch(up);
            up.sync();
        };
        std::vector<bench::rival> rivals = {
            std::move(shape), {"copies", copies}, {"kernel", kernel}};
        if (host_stage) rivals.push_back({"host_stage", host_stage});
        const bench::timings times = bench::race(state, rivals);
        const double floor = std::max({times.median("copies"), times.median("kernel"),
                                       host_stage ? times.median("host_stage") : 0});
        bench::report_ceiling(state, "shapes_over_floor", times.median("sluice") / floor);
    }

    bench::rival checked(std::function<void()> run, std::function<bool()> verify) const {
        return {"sluice", std::move(run), [this] { plain::poison(work.out); }, std::move(verify)};
    }
};

__global__ void smooth(const float* in, float* out, std::size_t size, int steps) {
    if (const std::size_t i = thread_index(); i < size)
        out[i] = plain::chain(in[i] + in[i + 1] + in[i + 2], steps);
}

void halo(benchmark::State& state) {
    const floor_rig rig;
    const int steps = rig.work.steps;
    auto pipeline = sluice::make_pipeline()
                        .halo<input>(0, 2)
                        .copy_in<input>()
                        .compute<reads<input>, writes<output>>(
                            [=](chunk c, device_span<const float> in, device_span<float> out) {
                                smooth<<<blocks_for(c.items), 256, 0, c.stream>>>(
                                    in.data(), out.data(), c.items, steps);
                            })
                        .copy_out<output>()
                        .build();
    const auto expected = plain::one_period([=](std::size_t i) {
        return plain::chain(plain::input_at(i) + plain::input_at(i + 1) + plain::input_at(i + 2),
                            steps);
    });
    const auto verify = [&] {
        return plain::repeats(rig.work.out.first(count - 2), expected) &&
               rig.work.out.back() == rig.work.expected[(count - 1) % plain::period];
    };
    rig.race(state, rig.checked([&] { chained::run(pipeline, rig.work); }, verify), count, 1,
             [&](cudaStream_t on) {
                 smooth<<<blocks_for(count), 256, 0, on>>>(rig.in.get(), rig.out.get(), count,
                                                           steps);
             });
}

struct seen : sluice::state<unsigned long long> {};

__global__ void chain_and_count(const float* in, float* out, std::size_t size, int steps,
                                unsigned long long* total) {
    const std::size_t i = thread_index();
    if (i < size) out[i] = plain::chain(in[i], steps);
    if (i == 0) *total += size;
}

void with_state(benchmark::State& state) {
    const floor_rig rig;
    const int steps = rig.work.steps;
    auto pipeline = sluice::make_pipeline()
                        .copy_in<input>()
                        .compute<reads<input>, writes<output>, updates<seen>>(
                            [=](chunk c, device_span<const float> in, device_span<float> out,
                                device_span<unsigned long long> total) {
                                chain_and_count<<<blocks_for(c.items), 256, 0, c.stream>>>(
                                    in.data(), out.data(), c.items, steps, total.data());
                            })
                        .copy_out<output>()
                        .copy_out<seen>()
                        .build();
    unsigned long long total[1] = {};
    const auto run = [&] {
        total[0] = 0;
        pipeline.run(sluice::from<input>(rig.work.in), sluice::to<output>(rig.work.out),
                     sluice::to<seen>(total));
    };
    rig.race(state,
             rig.checked(run,
                         [&] {
                             return total[0] == count &&
                                    plain::repeats(rig.work.out, rig.work.expected);
                         }),
             count, 1, [&](cudaStream_t on) {
                 chain_and_count<<<blocks_for(count), 256, 0, on>>>(
                     rig.in.get(), rig.out.get(), count, steps,
                     reinterpret_cast<unsigned long long*>(rig.extra.get()));
             });
}

__global__ void keep_low(const float* in, std::size_t size, int steps, float limit,
                         sluice::appender<float> kept) {
    const std::size_t i = thread_index();
    if (i >= size) return;
    if (const float value = plain::chain(in[i], steps); value < limit) kept.push(value);
}

void variable_output(benchmark::State& state) {
    const floor_rig rig;
    const int steps = rig.work.steps;
    const float limit = rig.work.expected[plain::period / 2];
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<input>()
            .compute<reads<input>, sluice::appends<output>>(
                [=](chunk c, device_span<const float> in, sluice::appender<float> kept) {
                    keep_low<<<blocks_for(c.items), 256, 0, c.stream>>>(in.data(), c.items, steps,
                                                                        limit, kept);
                })
            .copy_out<output>()
            .build();

    // A chunk's elements come in any order, so their bits are summed.
    std::size_t expected_count = 0, written = 0;
    std::uint64_t expected_sum = 0;
    for (std::size_t i = 0; i < plain::period; ++i) {
        const std::size_t times =
            rig.work.expected[i] < limit ? (count - i + plain::period - 1) / plain::period : 0;
        expected_count += times;
        expected_sum += times * std::bit_cast<std::uint32_t>(rig.work.expected[i]);
    }
    const auto verify = [&] {
        std::uint64_t sum = 0;
        for (const float value : rig.work.out.first(written))
            sum += std::bit_cast<std::uint32_t>(value);
        return written == expected_count && sum == expected_sum;
    };
    const auto run = [&] {
        written = 0;
        pipeline.run(sluice::from<input>(rig.work.in), sluice::to<output>(rig.work.out, written));
    };
    rig.race(state, rig.checked(run, verify), expected_count, 1, [&](cudaStream_t on) {
        auto* const counter = reinterpret_cast<unsigned long long*>(rig.extra.get());
        bench::must(cudaMemsetAsync(counter, 0, sizeof *counter, on));
        keep_low<<<blocks_for(count), 256, 0, on>>>(rig.in.get(), count, steps, limit,
                                                    {rig.out.get(), count, counter});
    });
}

struct middle : sluice::buffer<float> {};

void halve(std::span<float> values) {
    for (float& value : values) value *= 0.5F;
}

void host_stage(benchmark::State& state) {
    const floor_rig rig;
    const int steps = rig.work.steps;
    auto pipeline = sluice::make_pipeline()
                        .copy_in<input>()
                        .compute<reads<input>, writes<middle>>(chained::body{steps})
                        .compute_on_host<updates<middle>>(
                            [](sluice::host_chunk, std::span<float> values) { halve(values); })
                        .compute<reads<middle>, writes<output>>(chained::body{steps})
                        .copy_out<output>()
                        .build();
    const auto expected = plain::one_period(
        [&](std::size_t i) { return plain::chain(rig.work.expected[i] * 0.5F, steps); });
    rig.race(
        state,
        rig.checked([&] { chained::run(pipeline, rig.work); },
                    [&] { return plain::repeats(rig.work.out, expected); }),
        count, 2,
        [&](cudaStream_t on) {
            plain::launch_chain(rig.in.get(), rig.out.get(), count, steps, on);
        },
        [&] {
            plain::on_all_cores(count, [&](std::size_t first, std::size_t end) {
                halve(rig.work.out.subspan(first, end - first));
            });
        });
}

BENCHMARK(halo)->Iterations(9)->Unit(benchmark::kMillisecond);
BENCHMARK(with_state)->Iterations(9)->Unit(benchmark::kMillisecond);
BENCHMARK(variable_output)->Iterations(9)->Unit(benchmark::kMillisecond);
BENCHMARK(host_stage)->Iterations(9)->Unit(benchmark::kMillisecond);

} // namespace
