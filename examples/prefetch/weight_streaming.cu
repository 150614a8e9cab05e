// Runs a network of unequal layers from pageable memory, in a quarter of their size on the device.
// Like a language model, it makes one token a step, and the host picks it from the step's scores.
// Meanwhile the next step's first layers arrive. It checks itself against the CPU.

#include "../shapes/example.hpp"

#include <sluice/pipeline.hpp>

#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace {

using sluice::device_span;
using floats = std::vector<float>;

constexpr std::size_t layer_count = 24, steps = 6;
constexpr std::size_t widths[] = {1024, 2048, 4096, 3072}, widest = 4096;

/// The inputs of a layer, which are the outputs of the one before.
constexpr std::size_t width(std::size_t layer) { return widths[layer % std::size(widths)]; }

void require(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

floats embedding(std::size_t token) {
    floats x(width(0));
    std::ranges::generate(x, [random = example::noise(token)]() mutable { return random.real(); });
    return x;
}

std::size_t best_token(const floats& scores) {
    return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

/// The activations, and what works on them.
class network {
public:
    explicit network(sluice::stream_ref stream) : stream_(stream) {
        cublasHandle_t handle = nullptr;
        require(cublasCreate(&handle));
        blas_.reset(handle);
        require(cublasSetStream(handle, stream));
    }

    void set_input(floats x) {
        input_ = std::move(x); // It must last until the copy is done.
        sluice::copy(stream_, input_, x_.span().first(input_.size()));
    }

    /// x = tanh(Wx). cuBLAS reads by columns, so to it the rows of W are transposed.
    void apply(std::size_t layer, device_span<const float> w) {
        const int inputs = static_cast<int>(width(layer));
        const float one = 1, zero = 0;
        const device_span<float> x = x_, y = y_;
        require(cublasSgemv(blas_.get(), CUBLAS_OP_T, inputs, static_cast<int>(width(layer + 1)),
                            &one, w.data(), inputs, x.data(), 1, &zero, y.data(), 1));
        sluice::for_each(stream_, width(layer + 1),
                         [=] SLUICE_HOST_DEVICE(std::size_t i) { x[i] = tanhf(y[i]); });
    }

    floats read_scores() const {
        floats scores(width(layer_count));
        sluice::copy(stream_, x_.span().first(scores.size()), scores);
        stream_.sync();
        return scores;
    }

private:
    sluice::stream_ref stream_;
    floats input_;
    sluice::device_buffer<float> x_{widest}, y_{widest};
    std::unique_ptr<cublasContext, decltype(&cublasDestroy)> blas_{nullptr, &cublasDestroy};
};

struct weights : sluice::buffer<float> {};

struct generated {
    std::vector<floats> scores; ///< Of each step.
    std::size_t device_bytes;   ///< What the slots for the weights took.
};

generated generate(const std::vector<floats>& layers, std::size_t budget) {
    std::size_t largest = 0;
    for (const floats& layer : layers) largest = std::max(largest, layer.size() * sizeof(float));
    if (budget < largest) throw std::runtime_error("the budget is less than the largest layer");
    const sluice::memory_pool pool; // Only to measure the slots.
    auto pipeline =
        sluice::make_pipeline().copy_in<weights>().copy_out<weights>().use_pool(pool).build(
            {.depth = static_cast<int>(budget / largest)});

    const sluice::stream stream;
    network net(stream);
    std::vector<floats> scores;
    auto arriving = pipeline.start_prefetch<weights>(sluice::from<weights>(sluice::each(layers)),
                                                     sluice::endless);
    for (std::size_t token = 0; scores.size() < steps; token = best_token(scores.back())) {
        net.set_input(embedding(token));
        for (std::size_t i = 0; i < layers.size(); ++i) {
            const auto layer = arriving.next(stream);
            net.apply(layer.index(), layer.get<weights>());
        }
        scores.push_back(net.read_scores());
    }
    return {std::move(scores), pool.bytes_in_use()};
}

std::vector<double> scores_on_cpu(const std::vector<floats>& layers, const floats& input) {
    std::vector<double> x(input.begin(), input.end());
    for (const floats& w : layers) {
        std::vector<double> y(w.size() / x.size());
        for (std::size_t row = 0; row < y.size(); ++row)
            y[row] = std::tanh(std::transform_reduce(x.begin(), x.end(), &w[row * x.size()], 0.0));
        x = std::move(y);
    }
    return x;
}

int check_against_cpu() {
    example::noise random(1);
    std::vector<floats> layers;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < layer_count; ++i) {
        const float scale = 2 / std::sqrt(static_cast<float>(width(i)));
        for (float& w : layers.emplace_back(width(i + 1) * width(i))) w = scale * random.real();
        bytes += layers.back().size() * sizeof(float);
    }

    const auto [scores, used] = generate(layers, bytes / 4);
    std::printf("%zu MiB of weights went through %zu MiB on the device. Tokens:", bytes >> 20,
                used >> 20);
    double error = 0;
    for (std::size_t token = 0; const floats& step : scores) {
        const std::vector<double> expected = scores_on_cpu(layers, embedding(token));
        for (std::size_t i = 0; i < step.size(); ++i)
            error = example::worse(error, std::abs(step[i] - expected[i]));
        token = best_token(step);
        std::printf(" %zu", token);
    }
    std::puts("");
    const int over_budget =
        example::verdict("the share of the weights on the device",
                         static_cast<double>(used) / static_cast<double>(bytes), 0.25);
    return example::verdict("the largest error of a score", error, 1e-4) | over_budget;
}

} // namespace

int main(int argc, char**) {
    if (argc != 1) return example::usage("weight_streaming");
    return example::guarded("weight_streaming", check_against_cpu);
}
