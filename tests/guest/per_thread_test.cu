#include <guest/program.hpp>

namespace per_thread_test {

using namespace support;
using namespace program;

TEST(PerThreadStream, ABufferFreedByAnotherThreadOutlivesItsKernels) {
    const sluice::memory_pool pool;
    auto values = pinned_copy(noise(100));
    const out_span mapped(values.data(), values.size());
    enqueue_mix(per_thread_stream(), mapped, mapped);
    stall(per_thread_stream(), 0); // Loading a kernel later would wait for those that run.
    sluice::device_buffer<word> buffer(per_thread_stream(), values.size(), pool);
    enqueue_mix(per_thread_stream(), mapped, buffer);
    stall(per_thread_stream(), 0.05);
    enqueue_mix(per_thread_stream(), buffer, mapped);
    on_new_thread([&] {
        buffer = {};
        sluice::device_buffer<word> next(per_thread_stream(), values.size(), pool);
        sluice::fill(per_thread_stream(), next, 0);
        per_thread_stream().sync();
    });
    per_thread_stream().sync();
    EXPECT_EQ(to_vector(values), mixed(mixed(mixed(noise(100)))));
}

TEST(PerThreadStream, ARunUsesThatOfItsCaller) {
    simple_pipeline pipeline =
        simple(mix_body).use_streams({per_thread_stream()}).build({.chunk_items = 30});
    words data = noise(100);
    run(pipeline, data, data);
    on_new_thread([&] { run(pipeline, data, data); });
    EXPECT_EQ(data, mixed(mixed(noise(100))));
}

} // namespace per_thread_test
