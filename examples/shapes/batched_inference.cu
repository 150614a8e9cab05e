// batched_inference [X W B Y]
//
// Computes Y = XW + B on the tensor cores, for any number of rows of X. The files are raw and row
// by row, as numpy's `tofile` writes them: X and W of float16, B and Y of float32. The sizes of B
// and W give the shapes.
//
// Without arguments it checks itself against the CPU.

#include "example.hpp"

#include <sluice/io.hpp>
#include <sluice/pipeline.hpp>

#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

using sluice::device_span, sluice::reads, sluice::uses, sluice::writes;

void require(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

/// A handle has a workspace, so chunks in flight cannot share one.
class cublas_handle {
public:
    cublas_handle() { require(cublasCreate(&handle_)); }
    cublas_handle(const cublas_handle&) = delete;
    cublas_handle& operator=(const cublas_handle&) = delete;
    ~cublas_handle() { cublasDestroy(handle_); }

    cublasHandle_t on(sluice::stream_ref stream) const {
        require(cublasSetStream(handle_, stream));
        return handle_;
    }

private:
    cublasHandle_t handle_ = nullptr;
};

struct rows_in : sluice::buffer<__half> {};
struct rows_out : sluice::buffer<float> {};
struct weights : sluice::constant<__half> {};
struct bias : sluice::constant<float> {};
struct blas : sluice::per_slot<cublas_handle> {};

void dense_layer(sluice::chunk c, device_span<const __half> x, device_span<const __half> w,
                 device_span<const float> b, device_span<float> y, cublas_handle& handle) {
    sluice::for_each(c.stream, y.size(), [=] __device__(std::size_t i) { y[i] = b[i % b.size()]; });

    // cuBLAS reads by columns, so it is asked for the transposes: Y' = W'X' + Y'.
    const int n = static_cast<int>(b.size());
    const int k = static_cast<int>(w.size() / b.size());
    const float one = 1;
    require(cublasGemmEx(handle.on(c.stream), CUBLAS_OP_N, CUBLAS_OP_N, n,
                         static_cast<int>(c.items), k, &one, w.data(), CUDA_R_16F, n, x.data(),
                         CUDA_R_16F, k, &one, y.data(), CUDA_R_32F, n, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT));
}

/// `x` and `y` are ranges, or a source and a sink.
template <class Input, class Output>
sluice::run_report infer(Input& x, const std::vector<__half>& w, const std::vector<float>& b,
                         Output& y) {
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<weights>()
            .copy_in<bias>()
            .copy_in<rows_in>()
            .compute<reads<rows_in, weights, bias>, writes<rows_out>, uses<blas>>(dense_layer)
            .copy_out<rows_out>()
            .width<rows_in>(w.size() / b.size())
            .width<rows_out>(b.size())
            .build({.depth = 4});
    return pipeline.run(sluice::from<weights>(w), sluice::from<bias>(b), sluice::from<rows_in>(x),
                        sluice::to<rows_out>(y));
}

template <class T>
std::vector<T> load(const std::string& path) {
    const std::size_t bytes = std::filesystem::file_size(path);
    if (bytes == 0 || bytes % sizeof(T) != 0)
        throw std::runtime_error("'" + path + "' is empty, or ends within a number");
    std::vector<T> values(bytes / sizeof(T));
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes)))
        throw std::runtime_error("cannot read '" + path + "'");
    return values;
}

int infer_files(const char* x_path, const char* w_path, const char* b_path, const char* y_path) {
    const auto w = load<__half>(w_path);
    const auto b = load<float>(b_path);
    if (w.size() % b.size() != 0)
        throw std::runtime_error("the rows of W must be as long as B, which has " +
                                 std::to_string(b.size()) + " numbers");
    sluice::file_source x(x_path);
    sluice::file_sink y(y_path);
    const sluice::run_report report = infer(x, w, b, y);
    y.close();
    std::printf("%zu rows of %zu became rows of %zu\n", report.items, w.size() / b.size(),
                b.size());
    return 0;
}

int check_against_cpu() {
    constexpr std::size_t rows = 10'007, k = 256, n = 48;
    example::noise random(1);
    std::vector<__half> x(rows * k), w(k * n);
    std::vector<float> b(n), y(rows * n);
    for (__half& each : x) each = __float2half(random.real());
    for (__half& each : w) each = __float2half(random.real());
    for (float& each : b) each = random.real();

    const sluice::run_report report = infer(x, w, b, y);
    std::printf("%zu rows in %zu chunks\n", report.items, report.chunks);

    // Products of halves are exact in a float, so only the k additions round, by 2^-23 at most.
    const std::vector<float> exact_x(x.begin(), x.end()), exact_w(w.begin(), w.end());
    double error = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
        const float* const row = &exact_x[i / n * k];
        const float* const column = &exact_w[i % n];
        double sum = b[i % n];
        double scale = std::abs(sum);
        for (std::size_t j = 0; j < k; ++j) {
            sum += row[j] * column[j * n];
            scale += std::abs(row[j] * column[j * n]);
        }
        error = example::worse(error, std::abs(y[i] - sum) / scale);
    }
    return example::verdict("the largest error, as a part of its terms' magnitudes,", error,
                            k * 0x1p-23);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 1 && argc != 5) return example::usage("batched_inference [X W B Y]");
    return example::guarded("batched_inference", [&] {
        return argc == 5 ? infer_files(argv[1], argv[2], argv[3], argv[4]) : check_against_cpu();
    });
}
