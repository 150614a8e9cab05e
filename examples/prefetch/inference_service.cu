// An inference service. A dozen threads send requests of 1 to 32 rows. Rows go to the device when a
// batch is full or a caller's deadline has passed, and each caller gets its own scores. It checks
// every answer against the CPU, and compares its speed with serving one request at a time.

#include "../shapes/example.hpp"

#include <sluice/pipeline.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace {

using sluice::device_span, sluice::reads, sluice::writes;
using floats = std::vector<float>;

constexpr std::size_t features = sluice::uses_gpu ? 256 : 16, neurons = 2 * features, classes = 8;
constexpr std::size_t callers = 12, requests_each = sluice::uses_gpu ? 1000 : 25, most_rows = 32;
constexpr std::size_t batch_rows = 128;
constexpr std::chrono::microseconds deadline(500);

/// y = tanh(xW), for rows of `inputs` and `outputs` numbers.
void dense(sluice::stream_ref stream, const float* x, const float* w, device_span<float> y,
           std::size_t inputs, std::size_t outputs) {
    sluice::for_each(stream, y.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        float sum = 0;
        for (std::size_t k = 0; k < inputs; ++k)
            sum += x[i / outputs * inputs + k] * w[k * outputs + i % outputs];
        y[i] = tanhf(sum);
    });
}

/// The model has two layers, whose weights lie end to end.
void forward(sluice::stream_ref stream, device_span<const float> x, device_span<const float> w,
             device_span<float> hidden, device_span<float> y) {
    dense(stream, x.data(), w.data(), hidden, features, neurons);
    dense(stream, hidden.data(), w.data() + features * neurons, y, neurons, classes);
}

struct rows : sluice::buffer<float> {};
struct activations : sluice::buffer<float> {};
struct scores : sluice::buffer<float> {};
struct weights : sluice::constant<float> {};

auto build_pipeline() {
    return sluice::make_pipeline()
        .copy_in<weights>()
        .copy_in<rows>()
        .compute<reads<rows, weights>, writes<activations, scores>>(
            [](sluice::chunk c, auto... spans) { forward(c.stream, spans...); })
        .copy_out<scores>()
        .width<rows>(features)
        .width<activations>(neurons)
        .width<scores>(classes)
        .build({.chunk_items = batch_rows});
}

class batching_service {
public:
    explicit batching_service(const floats& model)
        : feed_(build_pipeline().start_feed<rows, scores>(sluice::from<weights>(model))) {}
    ~batching_service() { feed_.cancel(); }

    /// Any thread may call it, with at least one row.
    floats infer(std::span<const float> request) {
        const std::size_t first = feed_.submit(request);
        const std::size_t end = first + request.size() / features;
        const auto is_answered = [&] { return answers_.contains(end - 1) || failure_; };

        std::unique_lock lock(mutex_);
        if (!arrived_.wait_for(lock, deadline, is_answered)) {
            lock.unlock();
            feed_.flush();
            lock.lock();
            arrived_.wait(lock, is_answered);
        }
        if (failure_) std::rethrow_exception(failure_);
        floats answer;
        for (std::size_t row = first; row < end; ++row)
            std::ranges::copy(answers_.extract(row).mapped(), std::back_inserter(answer));
        return answer;
    }

private:
    void collect() {
        std::size_t row = 0;
        const auto store = [&](std::span<const float> batch) {
            const std::scoped_lock lock(mutex_);
            for (std::size_t at = 0; at < batch.size(); at += classes)
                std::copy_n(&batch[at], classes, answers_[row++].begin());
        };
        try {
            while (feed_.take(store)) arrived_.notify_all();
        } catch (...) {
            feed_.cancel(); // Else `submit` could wait for ever.
            const std::scoped_lock lock(mutex_);
            failure_ = std::current_exception();
            arrived_.notify_all();
        }
    }

    sluice::feed<float, float> feed_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::map<std::size_t, std::array<float, classes>> answers_; ///< By row, until they are fetched.
    std::exception_ptr failure_;
    std::jthread collector_{[this] { collect(); }};
};

class one_at_a_time {
public:
    explicit one_at_a_time(const floats& model) : w_(model.size()) {
        sluice::copy(stream_, model, w_);
    }

    floats infer(std::span<const float> request) {
        const std::size_t count = request.size() / features;
        floats answer(count * classes);
        const std::scoped_lock lock(mutex_);
        const device_span<float> x = x_.span().first(request.size());
        const device_span<float> y = y_.span().first(answer.size());
        sluice::copy(stream_, request, x);
        forward(stream_, x, w_, hidden_.span().first(count * neurons), y);
        sluice::copy(stream_, y, answer);
        stream_.sync();
        return answer;
    }

private:
    std::mutex mutex_;
    sluice::stream stream_;
    sluice::device_buffer<float> w_, x_{most_rows * features}, hidden_{most_rows * neurons},
        y_{most_rows * classes};
};

std::vector<double> dense_on_cpu(const std::vector<double>& x, const float* w, std::size_t inputs,
                                 std::size_t outputs) {
    std::vector<double> y(x.size() / inputs * outputs);
    for (std::size_t i = 0; i < x.size(); ++i)
        for (std::size_t j = 0; j < outputs; ++j)
            y[i / inputs * outputs + j] += x[i] * w[i % inputs * outputs + j];
    for (double& sum : y) sum = std::tanh(sum);
    return y;
}

/// Each caller asks for one random stretch of `inputs` after another. Returns the largest error.
template <class Service>
double measure(const char* name, Service&& service, std::span<const float> inputs,
               const std::vector<double>& expected) {
    const auto seconds_since = [](std::chrono::steady_clock::time_point start) {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::vector<double> latencies(callers * requests_each);
    const auto call = [&](std::size_t caller) {
        example::noise random(caller);
        double error = 0;
        for (double& latency :
             std::span(latencies).subspan(caller * requests_each, requests_each)) {
            const std::size_t count = 1 + random.bits() % most_rows;
            const std::size_t first = random.bits() % (inputs.size() / features - count);
            const auto start = std::chrono::steady_clock::now();
            const floats answer = service.infer(inputs.subspan(first * features, count * features));
            latency = seconds_since(start);
            for (std::size_t i = 0; i < count * classes; ++i)
                error =
                    example::worse(error, std::abs(answer.at(i) - expected[first * classes + i]));
        }
        return error;
    };

    service.infer(inputs.first(features)); // The first call loads the kernels.
    const auto start = std::chrono::steady_clock::now();
    std::array<std::future<double>, callers> errors;
    for (std::size_t i = 0; i < callers; ++i) errors[i] = std::async(std::launch::async, call, i);
    double error = 0;
    for (std::future<double>& each : errors) error = example::worse(error, each.get());
    const double rate = static_cast<double>(latencies.size()) / seconds_since(start);
    std::ranges::sort(latencies);
    std::printf("%-14s %7.0f requests a second, 99th percentile %.2f ms\n", name, rate,
                1e3 * latencies[latencies.size() * 99 / 100]);
    return error;
}

int check_against_cpu() {
    example::noise random(1);
    floats model((features + classes) * neurons), inputs(512 * features);
    for (float& w : model) w = random.real() / std::sqrt(float{features});
    for (float& x : inputs) x = random.real();
    const std::vector<double> expected =
        dense_on_cpu(dense_on_cpu({inputs.begin(), inputs.end()}, model.data(), features, neurons),
                     &model[features * neurons], neurons, classes);

    if (!sluice::uses_gpu) std::puts("On the host back end, these times say nothing about a GPU.");
    const double batched = measure("batched:", batching_service(model), inputs, expected);
    const double serial = measure("one at a time:", one_at_a_time(model), inputs, expected);
    return example::verdict("the largest error of a score", example::worse(batched, serial), 1e-5);
}

} // namespace

int main(int argc, char**) {
    if (argc != 1) return example::usage("inference_service");
    return example::guarded("inference_service", check_against_cpu);
}
