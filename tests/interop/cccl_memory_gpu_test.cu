#if __has_include(<cuda/std/span>)

#include <sluice/interop/cccl_memory.hpp>

#include <support/pipelines.hpp>

#if __has_include(<cuda/buffer>)
#include <cuda/buffer>
#include <cuda/memory_pool>
#endif

namespace cccl_memory_gpu_test {

using namespace support;

/// Counts, for resources of each of CCCL's four forms.
struct counted {
    std::size_t* in_use;

    void* take(std::size_t bytes, std::size_t alignment, cudaStream_t on) const {
        EXPECT_EQ(alignment, 256U);
        void* memory = nullptr;
        sluice::throw_if_failed(cudaMallocAsync(&memory, bytes, on));
        sluice::throw_if_failed(cudaStreamSynchronize(on));
        *in_use += bytes;
        return memory;
    }
    void give(void* memory, std::size_t bytes, cudaStream_t on) const {
        EXPECT_EQ(cudaFreeAsync(memory, on), cudaSuccess);
        *in_use -= bytes;
    }
};

struct ordered : counted {
    void* allocate(cuda::stream_ref on, std::size_t bytes, std::size_t alignment) {
        return take(bytes, alignment, on.get());
    }
    void deallocate(cuda::stream_ref on, void* memory, std::size_t bytes, std::size_t) {
        give(memory, bytes, on.get());
    }
};
struct older_ordered : counted {
    void* allocate_async(std::size_t bytes, std::size_t alignment, cuda::stream_ref on) {
        return take(bytes, alignment, on.get());
    }
    void deallocate_async(void* memory, std::size_t bytes, std::size_t, cuda::stream_ref on) {
        give(memory, bytes, on.get());
    }
};
struct blocking : counted {
    void* allocate_sync(std::size_t bytes, std::size_t alignment) {
        return take(bytes, alignment, nullptr);
    }
    void deallocate_sync(void* memory, std::size_t bytes, std::size_t) {
        give(memory, bytes, nullptr);
    }
};
struct older_blocking : counted {
    void* allocate(std::size_t bytes, std::size_t alignment) {
        return take(bytes, alignment, nullptr);
    }
    void deallocate(void* memory, std::size_t bytes, std::size_t) { give(memory, bytes, nullptr); }
};

template <class Resource>
simple_pipeline pipeline_on(Resource& resource) {
    const sluice::memory_resource memory = sluice::as_memory_resource(std::ref(resource));
    return simple(mix_body).use_memory(memory).build();
}

template <class Resource>
void expect_slots_and_buffers() {
    std::size_t in_use = 0;
    Resource resource{{&in_use}};
    const words in = noise(10'000);
    const sluice::stream stream;
    {
        sluice::device_buffer<word> out(stream, in.size(), sluice::as_memory_resource(resource));
        EXPECT_EQ(in_use, out.size_bytes());
        simple_pipeline pipeline = pipeline_on(resource);
        run(pipeline, in, out);
        EXPECT_GT(in_use, out.size_bytes());
        EXPECT_EQ(download(out), mixed(in));
    }
    EXPECT_EQ(in_use, 0U);
}

TEST(CcclMemory, ResourcesOfEveryFormGiveSlotsAndBuffers) {
    expect_slots_and_buffers<ordered>();
    expect_slots_and_buffers<older_ordered>();
    expect_slots_and_buffers<blocking>();
    expect_slots_and_buffers<older_blocking>();
}

#if __has_include(<cuda/buffer>)
TEST(CcclMemory, ItsOwnPoolGivesSlotsAndItsBuffersBind) {
    const sluice::stream stream;
    const cuda::stream_ref theirs(stream.get());
    auto pool = cuda::device_default_memory_pool(cuda::device_ref(stream.device()));
    const auto in = cuda::make_buffer<word>(theirs, pool, 1000, word{5});
    auto out = cuda::make_buffer<word>(theirs, pool, 1000, word{0});

    simple_pipeline pipeline = pipeline_on(pool);
    run(pipeline, in, out, sluice::after(stream.record()));

    words found(1000);
    sluice::copy(stream, out, found);
    stream.sync();
    EXPECT_EQ(found, mixed(words(1000, 5)));
}
#endif

} // namespace cccl_memory_gpu_test

#endif
