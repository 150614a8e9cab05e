// What `--default-stream per-thread` defines.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include <sluice/resources.hpp>

/// Only the per-thread stream can be captured.
bool zero_is_the_per_thread_stream() {
    const sluice::stream_ref zero(sluice::native_stream{});
    sluice::pinned_buffer<int> value(1), seen(1);
    sluice::device_buffer<int> device(1);
    const sluice::graph graph = sluice::graph::capture(zero, [&] {
        sluice::copy(zero, value, device);
        sluice::copy(zero, device, seen);
    });
    value[0] = 7;
    graph.launch(zero);
    zero.sync();
    return seen[0] == 7 && zero.get() == nullptr;
}
