// Linked before and after stream_zero_per_thread.cpp: stream 0 keeps each file's meaning.

#include <sluice/resources.hpp>

#include <cstdio>
#include <thread>

bool zero_is_the_per_thread_stream();

namespace {

/// Only the legacy stream waits for the stream of another thread.
bool zero_is_the_legacy_stream() {
    namespace detail = sluice::detail;
    sluice::pinned_buffer<int> late(1), seen(1);
    sluice::device_buffer<int> device(1);
    late[0] = 0;
    const auto write_late = [](void* value) {
        detail::sleep_for(0.1);
        *static_cast<int*>(value) = 7;
    };
    bool is_right = false;
    const sluice::stream_ref ours(detail::api::handle_of(detail::default_stream::per_thread));
    sluice::throw_if_failed(detail::api::launch_host(ours, write_late, late.data()));
    sluice::copy(ours, late, device);
    std::thread([&] {
        const sluice::stream_ref zero(sluice::native_stream{});
        sluice::copy(zero, device, seen);
        zero.sync();
        is_right = seen[0] == 7 && zero.get() == nullptr;
    }).join();
    ours.sync();
    return is_right;
}

} // namespace

int main() {
    if (sluice::device_count() == 0) return 77;
    const bool legacy = zero_is_the_legacy_stream(), per_thread = zero_is_the_per_thread_stream();
    std::printf("legacy: %s, per-thread: %s\n", legacy ? "right" : "wrong",
                per_thread ? "right" : "wrong");
    return legacy && per_thread ? 0 : 1;
}
