// Bugs that reach the GPU by other ways than `for_each`.

#include "planted.hpp"

#include <cub/device/device_scan.cuh>
#include <cublas_v2.h>

namespace audit_libraries_test {

using namespace planted;
using sluice::chunk, sluice::throw_if_failed;

__global__ void copy_kernel(int count, const int* from, int* to) {
    if (static_cast<int>(threadIdx.x) < count) to[threadIdx.x] = from[threadIdx.x];
}

struct job {
    char flag;
    struct {
        const int* from;
        int count;
        int* scratch;
    } inner;
    int* to;
};

__global__ void job_kernel(job what) {
    const int i = static_cast<int>(threadIdx.x);
    if (i < what.inner.count) what.to[i] = what.inner.scratch[i] = what.inner.from[i];
}

body by_launches(int* scratch) {
    return [=](chunk c, input_span in, output_span out) {
        const int count = static_cast<int>(in.size());
        copy_kernel<<<1, chunk_items, 0, c.stream>>>(count, in.data(), scratch);
        copy_kernel<<<1, chunk_items, 0, c.stream>>>(count, scratch, out.data());
    };
}

void expect_race(const body& first, const void* memory) {
    two_stages stages;
    stages.first = first;
    EXPECT_TRUE(always_finds(stages, finding_kind::race, "first", address_of(memory)));
}

TEST(AuditOnGpu, FindsScratchOfAPlainKernel) {
    sluice::device_buffer<int> scratch = zeros(chunk_items);
    expect_race(by_launches(scratch.data()), scratch.data());
}

TEST(AuditOnGpu, FindsAPlainLaunchWithoutAStream) {
    two_stages stages;
    stages.first = [](chunk, input_span in, output_span out) {
        copy_kernel<<<1, chunk_items>>>(static_cast<int>(in.size()), in.data(), out.data());
    };
    EXPECT_TRUE(always_finds(stages, finding_kind::other_stream, "first", "'middle'"));
}

TEST(AuditOnGpu, FindsScratchInAStructArgument) {
    sluice::device_buffer<int> scratch = zeros(chunk_items);
    const body first = [&](chunk c, input_span in, output_span out) {
        const job what{1, {in.data(), static_cast<int>(in.size()), scratch.data()}, out.data()};
        job_kernel<<<1, chunk_items, 0, c.stream>>>(what);
    };
    expect_race(first, scratch.data());
}

TEST(AuditOnGpu, FindsScratchOfCopies) {
    sluice::device_buffer<int> scratch = zeros(chunk_items);
    const body first = [&](chunk c, input_span in, output_span out) {
        sluice::copy(c.stream, in, scratch.span().first(in.size()));
        sluice::copy(c.stream, scratch.span().first(in.size()), out);
    };
    expect_race(first, scratch.data());
}

TEST(AuditOnGpu, FindsScratchFromAPoolAndLeavesItsNeighboursAlone) {
    const sluice::memory_pool pool;
    const sluice::stream stream;
    std::vector<sluice::device_buffer<int>> by_slot;
    by_slot.reserve(2);
    for (int slot = 0; slot < 2; ++slot) by_slot.emplace_back(stream, chunk_items, pool);
    stream.sync();

    two_stages stages;
    int stride = 1;
    stages.first = [&](chunk c, input_span in, output_span out) {
        by_launches(by_slot[stride * c.slot].data())(c, in, out);
    };
    EXPECT_TRUE(finds_nothing(stages.audit()));
    stride = 0;
    EXPECT_TRUE(always_finds(stages, finding_kind::race, "first", address_of(by_slot[0].data())));
}

TEST(AuditOnGpu, FindsTemporaryStorageThatCubCallsShare) {
    sluice::device_buffer<int> storage = zeros(1 << 16);
    const body first = [&](chunk c, input_span in, output_span out) {
        std::size_t bytes = storage.size_bytes();
        throw_if_failed(cub::DeviceScan::InclusiveSum(storage.data(), bytes, in.data(), out.data(),
                                                      static_cast<int>(in.size()), c.stream));
    };
    two_stages stages;
    stages.first = first;
    // So short a scan leaves the same bytes there for any input, which only fresh storage shows.
    const auto audit = [&] {
        const sluice::stream stream;
        sluice::fill(stream, storage, 0);
        stream.sync();
        return stages.audit();
    };
    EXPECT_TRUE(always_finds(audit, finding_kind::race, "first", address_of(storage.data())));
}

TEST(AuditOnGpu, FindsAProductThatCublasWritesToSharedMemory) {
    cublasHandle_t handle = nullptr;
    ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    sluice::device_buffer<int> product = zeros(chunk_items);
    const body first = [&](chunk c, input_span in, output_span out) {
        const float one = 1, zero = 0;
        const auto* const square = reinterpret_cast<const float*>(in.data());
        EXPECT_EQ(cublasSetStream(handle, c.stream), CUBLAS_STATUS_SUCCESS);
        EXPECT_EQ(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, square, 8, square, 8,
                              &zero, reinterpret_cast<float*>(product.data()), 8),
                  CUBLAS_STATUS_SUCCESS);
        pass_on(c, in, out);
    };
    two_stages stages;
    stages.first = first;
    for (int& each : stages.input) each |= 0x3f800000; // As floats, they are just over 1.
    EXPECT_TRUE(always_finds(stages, finding_kind::race, "first", address_of(product.data())));
    cublasDestroy(handle);
}

TEST(AuditOnGpu, ACopyFromATemporaryOnTheHostGivesTheRightOutput) {
    two_stages stages;
    stages.second = [](chunk c, input_span, output_span out) {
        std::vector<int> values(out.size(), static_cast<int>(c.index));
        throw_if_failed(cudaMemcpyAsync(out.data(), values.data(), out.size_bytes(),
                                        cudaMemcpyDefault, c.stream));
        values.assign(values.size(), -1);
    };
    EXPECT_TRUE(finds_nothing(stages.audit()));
    for (std::size_t i = 0; i < items; ++i)
        ASSERT_EQ(stages.output[i], static_cast<int>(i / chunk_items));
}

TEST(AuditOnGpu, WarnsOfABodyThatSynchronisesTheDeviceAndIgnoresErrors) {
    two_stages stages;
    stages.first = [](chunk c, input_span in, output_span out) {
        pass_on(c, in, out);
        cudaDeviceSynchronize();
    };
    EXPECT_TRUE(finds(stages.audit(), finding_kind::blocking, "first", ""));
    EXPECT_EQ(stages.output, stages.input);
}

} // namespace audit_libraries_test
