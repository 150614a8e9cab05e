#include "runtime_calls.hpp"

#include <sluice/interop/cub.hpp>
#include <sluice/interop/thrust.hpp>
#include <sluice/pipeline.hpp>

#include <support/testing.hpp>

#include <cub/device/device_scan.cuh>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>

namespace algorithms_test {

using sluice::chunk, sluice::device_span, sluice::updates, sluice::uses;

struct keys : sluice::buffer<unsigned> {};
struct temporary : sluice::per_slot<sluice::scratch> {};

void sort_keys(chunk c, device_span<unsigned> data, sluice::scratch& storage) {
    thrust::sort(sluice::thrust_policy(c.stream, storage), data.begin(), data.end());
}

void scan_with_thrust(chunk c, device_span<unsigned> data, sluice::scratch& storage) {
    thrust::inclusive_scan(sluice::thrust_policy(c.stream, storage), data.begin(), data.end(),
                           data.begin());
}

template <class Chunk>
void scan_with_cub(Chunk c, device_span<unsigned> data, sluice::scratch& storage) {
    sluice::call_cub(c.stream, storage, [&](void* memory, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(memory, bytes, data.data(), data.data(),
                                             static_cast<int>(data.size()), c.stream);
    });
}

void scan_with_plain_thrust(chunk c, device_span<unsigned> data, sluice::scratch&) {
    thrust::inclusive_scan(thrust::cuda::par.on(c.stream), data.begin(), data.end(), data.begin());
}

constexpr std::size_t chunk_items = 100'000;
constexpr int chunks = 21;

const std::vector<unsigned>& input() {
    static const auto values = support::noise<unsigned>((chunks - 1) * chunk_items + 777);
    return values;
}

template <class Algorithm>
std::vector<unsigned> in_each_chunk(Algorithm algorithm) {
    std::vector<unsigned> values = input();
    for (std::size_t first = 0; first < values.size(); first += chunk_items)
        algorithm(&values[first], &values[first] + std::min(chunk_items, values.size() - first));
    return values;
}

std::vector<unsigned> sorted() {
    return in_each_chunk([](unsigned* first, unsigned* end) { std::sort(first, end); });
}

std::vector<unsigned> scanned() {
    return in_each_chunk(
        [](unsigned* first, unsigned* end) { std::partial_sum(first, end, first); });
}

/// A pipeline around one stage, after a first run.
class warmed {
public:
    using stage = void (*)(chunk, device_span<unsigned>, sluice::scratch&);

    explicit warmed(stage body)
        : pipeline_(sluice::make_pipeline()
                        .copy_in<keys>()
                        .compute<updates<keys>, uses<temporary>>(watched{body, &waits_in_stage})
                        .copy_out<keys>()
                        .build({.streams = 3, .depth = 4, .chunk_items = chunk_items})) {
        run();
    }

    void run() {
        std::fill(output.begin(), output.end(), 0);
        runtime_calls::allocations = runtime_calls::device_waits = waits_in_stage = 0;
        pipeline_.run(sluice::from<keys>(input_), sluice::to<keys>(output));
    }

    sluice::pinned_buffer<unsigned> output{input().size()};
    int waits_in_stage = 0;

private:
    struct watched {
        stage body;
        int* waits;

        void operator()(chunk c, device_span<unsigned> data, sluice::scratch& storage) const {
            const int before = runtime_calls::stream_waits;
            body(c, data, storage);
            *waits += runtime_calls::stream_waits - before;
        }
    };

    sluice::pinned_buffer<unsigned> input_ = support::pinned_copy(input());
    sluice::pipeline<sluice::inputs<keys>, sluice::outputs<keys>> pipeline_;
};

void expect_quiet_once_warm(warmed::stage body, const std::vector<unsigned>& expected) {
    warmed job(body);
    EXPECT_GT(runtime_calls::allocations, 0);

    // Whatever waited for the whole device would wait until this gate gives up.
    const sluice::stream bystander;
    const support::gate held(bystander);
    job.run();
    EXPECT_FALSE(bystander.ready());
    EXPECT_EQ(runtime_calls::allocations, 0);
    EXPECT_EQ(runtime_calls::device_waits, 0);
    EXPECT_EQ(job.waits_in_stage, 0);
    EXPECT_TRUE(support::to_vector(job.output) == expected);
}

TEST(Algorithms, AWarmThrustScanNeitherAllocatesNorWaits) {
    expect_quiet_once_warm(scan_with_thrust, scanned());
}

TEST(Algorithms, AWarmThrustSortNeitherAllocatesNorWaits) {
    expect_quiet_once_warm(sort_keys, sorted());
}

TEST(Algorithms, AWarmCubScanNeitherAllocatesNorWaits) {
    expect_quiet_once_warm(scan_with_cub<chunk>, scanned());
}

TEST(Algorithms, ThrustsOwnPolicyAllocatesAndWaitsInEveryChunk) {
    warmed job(scan_with_plain_thrust);
    job.run();
    EXPECT_GE(runtime_calls::allocations, chunks);
    EXPECT_GE(runtime_calls::device_waits, chunks);
    EXPECT_GE(job.waits_in_stage, chunks);
    EXPECT_TRUE(support::to_vector(job.output) == scanned());
}

TEST(Algorithms, AScratchGrowsInAStageThatIsReplayed) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<keys>()
                        .compute<updates<keys>, uses<temporary>>(
                            scan_with_cub<sluice::replay_chunk>, sluice::replay)
                        .copy_out<keys>()
                        .build({.chunk_items = chunk_items});
    std::vector<unsigned> output(input().size());
    pipeline.run(sluice::from<keys>(input()), sluice::to<keys>(output));
    EXPECT_TRUE(output == scanned());
}

TEST(Algorithms, ThrustsVectorsBindAsInputsAndOutputs) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<keys>()
                        .compute<updates<keys>, uses<temporary>>(sort_keys)
                        .copy_out<keys>()
                        .build({.chunk_items = chunk_items});
    const thrust::host_vector<unsigned> host_input(input().begin(), input().end());
    const thrust::device_vector<unsigned> device_input = host_input;
    thrust::host_vector<unsigned> host_output(host_input.size());
    thrust::device_vector<unsigned> device_output(host_input.size());
    // Thrust fills its vectors on the default stream, for which sluice's streams do not wait.
    sluice::throw_if_failed(cudaStreamSynchronize(cudaStreamLegacy));

    pipeline.run(sluice::from<keys>(device_input), sluice::to<keys>(host_output));
    pipeline.run(sluice::from<keys>(host_input), sluice::to<keys>(device_output));

    EXPECT_TRUE(support::to_vector(host_output) == sorted());
    EXPECT_TRUE(support::to_vector(thrust::host_vector<unsigned>(device_output)) == sorted());
}

template <class Range>
concept binds = requires { sluice::from<keys>(std::declval<Range>()); };

static_assert(binds<thrust::device_vector<unsigned>&> && !binds<thrust::device_vector<unsigned>>);

} // namespace algorithms_test
