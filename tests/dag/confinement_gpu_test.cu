#include "partition_fixture.hpp"

#include <cuda.h>

#include <cstddef>
#include <set>

namespace confinement_gpu_test {

#if CUDA_VERSION >= 12050 && CUDA_VERSION < 13010
using sluice::detail::api::device_resource;
static_assert(sizeof(device_resource) == sizeof(CUdevResource) &&
              offsetof(device_resource, sms) == offsetof(CUdevResource, sm.smCount));
#endif

constexpr unsigned blocks = 1024;

__global__ void note_sm(unsigned* sm_of_block) {
    unsigned sm = 0;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    sm_of_block[blockIdx.x] = sm;
    support::pause{20e-6}(0);
}

void launch_note_sm(sluice::stream_ref stream, unsigned* sm_of_block) {
    note_sm<<<blocks, 1024, 0, stream>>>(sm_of_block);
}

using dag_support::Partition;

TEST_F(Partition, KernelsStayOnTheirSideAlsoWhenReplayed) {
    sluice::pinned_buffer<unsigned> seen(3 * blocks);
    const sluice::stream outside = sides->second.make_stream();
    launch_note_sm(outside, seen.data());
    outside.sync();
    const std::set<unsigned> others(seen.begin(), seen.begin() + blocks);

    sluice::task_graph tasks;
    for (unsigned i = 0; i < 3; ++i)
        tasks.kernel("note", [to = &seen[i * blocks]](sluice::task_launch launch) {
            launch_note_sm(launch.stream, to);
        });
    for (const bool replay : {false, true}) {
        tasks.build({.partition = &sides->first, .replay = replay}).run();
        const std::set<unsigned> used(seen.begin(), seen.end());
        EXPECT_EQ(used.size(), 8U);
        for (const unsigned sm : used) EXPECT_EQ(others.count(sm), 0U);
        for (unsigned& sm : seen) sm = *others.begin();
    }
}

__global__ void nothing() {}

void launch_too_many_threads(sluice::task_launch launch) {
    nothing<<<1, 4096, 0, launch.stream>>>();
}

TEST(TaskLaunch, ARefusedLaunchNamesItsTask) {
    sluice::task_graph tasks;
    tasks.kernel("too wide", &launch_too_many_threads);
    EXPECT_ERROR("[in too wide,", tasks.build().run());
    EXPECT_ERROR("[in too wide,", (void)tasks.build({.replay = true}));
}

} // namespace confinement_gpu_test
