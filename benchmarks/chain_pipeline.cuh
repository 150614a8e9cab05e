#pragma once

// The baselines' workload, through sluice.

#include <baselines/plain_cuda.cuh>
#include <sluice/pipeline.hpp>

namespace chained {

struct input : sluice::buffer<float> {};
struct output : sluice::buffer<float> {};

using pipeline = sluice::pipeline<sluice::inputs<input>, sluice::outputs<output>>;

struct body {
    int steps;

    void operator()(sluice::chunk c, sluice::device_span<const float> in,
                    sluice::device_span<float> out) const {
        plain::launch_chain(in.data(), out.data(), out.size(), steps, c.stream);
    }
};

template <class... Marks>
pipeline build(int steps, const sluice::options& options = {}, Marks... marks) {
    return sluice::make_pipeline()
        .copy_in<input>()
        .compute<sluice::reads<input>, sluice::writes<output>>(body{steps}, marks...)
        .template copy_out<output>()
        .build(options);
}

inline void run(pipeline& built, const plain::job& work) {
    built.run(sluice::from<input>(work.in), sluice::to<output>(work.out));
}

/// A GiB of pinned input and of output, made once for all the cases of a program.
struct pinned_data {
    static constexpr std::size_t count = plain::gib / sizeof(float);
    plain::floats in = plain::pinned_floats(count);
    plain::floats out = plain::pinned_floats(count);

    static plain::job job(std::size_t bytes, int steps) {
        static const pinned_data* const data = [] {
            const auto* made = new pinned_data;
            plain::fill_input({made->in.get(), count});
            return made;
        }();
        return {{data->in.get(), bytes / sizeof(float)},
                {data->out.get(), bytes / sizeof(float)},
                steps};
    }
};

/// Registers `function(state, bytes)` under a name that ends in the size.
template <class Function>
void add_case(const std::string& name, std::size_t bytes, Function function) {
    const std::string size = bytes >= plain::mib ? std::to_string(bytes / plain::mib) + "MiB"
                                                 : std::to_string(bytes / plain::kib) + "KiB";
    benchmark::RegisterBenchmark((name + "/" + size).c_str(), function, bytes)
        ->Iterations(plain::rounds_for(bytes))
        ->Unit(benchmark::kMillisecond);
}

} // namespace chained
