// A libtorch module as a stage: it runs on the chunk's stream, over slots from libtorch's
// allocator, and is checked against the same module on the CPU.

#include "../shapes/example.hpp"

#include <sluice/pipeline.hpp>

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/nn/modules/linear.h>
#include <torch/utils.h>

#include <span>

namespace {

using sluice::device_span;

constexpr std::int64_t features = 256;
constexpr std::int64_t classes = 10;

struct classifier : torch::nn::Module {
    torch::Tensor forward(const torch::Tensor& x) { return last(first(x).relu()).softmax(1); }

    torch::nn::Linear first = register_module("first", torch::nn::Linear(features, 512));
    torch::nn::Linear last = register_module("last", torch::nn::Linear(512, classes));
};

struct rows : sluice::buffer<float> {};
struct probabilities : sluice::buffer<float> {};

/// A tensor over a slot's memory. It owns nothing, so it must not outlive the body's call.
torch::Tensor as_tensor(const sluice::chunk& c, device_span<const float> memory) {
    const auto items = static_cast<std::int64_t>(c.items);
    return torch::from_blob(const_cast<float*>(memory.data()),
                            {items, static_cast<std::int64_t>(memory.size()) / items},
                            torch::Device(torch::kCUDA, static_cast<c10::DeviceIndex>(c.device)));
}

std::span<float> elements_of(const torch::Tensor& tensor) {
    return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

sluice::memory_resource torch_memory() {
    namespace caching = c10::cuda::CUDACachingAllocator;
    const auto allocate = [](std::size_t bytes, sluice::stream_ref on) -> void* {
        try {
            return caching::raw_alloc_with_stream(bytes, on);
        } catch (const c10::OutOfMemoryError&) {
            return nullptr; // It is no std::bad_alloc.
        }
    };
    return {allocate,
            [](void* block, std::size_t, sluice::stream_ref) { caching::raw_delete(block); }};
}

/// `input` and the result are on the host.
torch::Tensor classify(classifier& model, const torch::Tensor& input) {
    const auto forward = [&](sluice::chunk c, device_span<const float> in, device_span<float> out) {
        const c10::InferenceMode no_gradients;
        const c10::cuda::CUDAStreamGuard on_chunks_stream(
            c10::cuda::getStreamFromExternal(c.stream, static_cast<c10::DeviceIndex>(c.device)));
        as_tensor(c, out).copy_(model.forward(as_tensor(c, in)));
    };
    model.to(torch::kCUDA); // This also starts libtorch's allocator.
    auto pipeline = sluice::make_pipeline()
                        .copy_in<rows>()
                        .compute<sluice::reads<rows>, sluice::writes<probabilities>>(forward)
                        .copy_out<probabilities>()
                        .width<rows>(features)
                        .width<probabilities>(classes)
                        .use_memory(torch_memory())
                        .build({.chunk_items = 1024});

    // The weights travel on libtorch's stream, for which sluice's streams do not wait unless told.
    const sluice::event weights_ready =
        sluice::stream_ref(c10::cuda::getCurrentCUDAStream().stream()).record();

    torch::Tensor output = torch::zeros({input.size(0), classes});
    pipeline.run(sluice::from<rows>(elements_of(input)),
                 sluice::to<probabilities>(elements_of(output)), sluice::after(weights_ready));
    return output;
}

int check_against_cpu() {
    const torch::NoGradGuard no_gradients;
    torch::manual_seed(1);
    classifier model;
    const torch::Tensor input = 4 * torch::randn({20'011, features});

    const torch::Tensor expected = model.forward(input);
    const torch::Tensor found = classify(model, input);
    return example::verdict("the largest difference in a probability",
                            (found - expected).abs().max().item<double>(), 1e-5);
}

} // namespace

int main() { return example::guarded("torch_module", check_against_cpu); }
