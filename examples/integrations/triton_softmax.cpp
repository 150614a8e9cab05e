// A Triton kernel as a stage: the softmax of each row of a matrix, checked against the CPU. The
// build compiles softmax_kernel.py to machine code, so this program needs neither Python nor nvcc.

#include "../shapes/example.hpp"
#include "softmax_kernel.hpp"

#include <sluice/pipeline.hpp>

#include <cmath>
#include <vector>

namespace {

using sluice::device_span;

constexpr int columns = 1000;
static_assert(columns <= softmax_kernel::most_columns);

struct scores : sluice::buffer<float> {};
struct shares : sluice::buffer<float> {};

class loaded_kernel {
public:
    loaded_kernel() {
        sluice::throw_if_failed(cudaLibraryLoadData(&library_, softmax_kernel::cubin, nullptr,
                                                    nullptr, 0, nullptr, nullptr, 0),
                                "loading Triton's code");
    }
    loaded_kernel(const loaded_kernel&) = delete;
    loaded_kernel& operator=(const loaded_kernel&) = delete;
    ~loaded_kernel() { cudaLibraryUnload(library_); }

    cudaKernel_t find() const {
        cudaKernel_t kernel = nullptr;
        sluice::throw_if_failed(cudaLibraryGetKernel(&kernel, library_, softmax_kernel::name),
                                "finding Triton's kernel");
        return kernel;
    }

private:
    cudaLibrary_t library_ = nullptr;
};

std::vector<float> softmax_of_rows(const std::vector<float>& input) {
    const loaded_kernel code;
    const auto launch = [kernel = code.find()](sluice::chunk c, device_span<const float> in,
                                               device_span<float> out) {
        const float* source = in.data();
        float* result = out.data();
        int width = columns;
        void* no_scratch = nullptr; // Triton appends two pointers to every kernel's parameters.
        void* arguments[] = {&source, &result, &width, &no_scratch, &no_scratch};
        sluice::throw_if_failed(cudaLaunchKernel(kernel, dim3(c.items), softmax_kernel::threads,
                                                 arguments, softmax_kernel::shared_bytes,
                                                 c.stream));
    };

    auto pipeline = sluice::make_pipeline()
                        .copy_in<scores>()
                        .compute<sluice::reads<scores>, sluice::writes<shares>>(launch)
                        .copy_out<shares>()
                        .width<scores>(columns)
                        .width<shares>(columns)
                        .build({.chunk_items = 128});
    std::vector<float> output(input.size());
    pipeline.run(sluice::from<scores>(input), sluice::to<shares>(output));
    return output;
}

int check_against_cpu() {
    example::noise random(1);
    std::vector<float> input(std::size_t{5003} * columns);
    for (float& each : input) each = 8 * random.real();

    const std::vector<float> output = softmax_of_rows(input);
    double error = 0;
    for (std::size_t row = 0; row < input.size(); row += columns) {
        double sum = 0;
        for (std::size_t i = row; i < row + columns; ++i) sum += std::exp(double{input[i]});
        for (std::size_t i = row; i < row + columns; ++i)
            error =
                example::worse(error, std::abs(output[i] * sum / std::exp(double{input[i]}) - 1));
    }
    return example::verdict("the largest relative error", error, 1e-5);
}

} // namespace

int main() { return example::guarded("triton_softmax", check_against_cpu); }
