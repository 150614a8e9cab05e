#pragma once

// What the program around sluice does with CUDA, for each back end.

#include <support/pipelines.hpp>

#include <cstdlib>
#include <thread>

#if !defined(SLUICE_HOST_BACKEND)
#include <dlfcn.h>
#endif

namespace program {

namespace api = sluice::detail::api;

inline sluice::stream_ref per_thread_stream() {
    return sluice::stream_ref(api::handle_of(sluice::detail::default_stream::per_thread));
}

#if defined(SLUICE_HOST_BACKEND)

namespace emulated = sluice::detail::emulated;

inline void reset_device() { emulated::reset_device(); }
inline bool has_primary_context() { return emulated::primary_context(0).is_started.get() != 0; }
inline void make_own_context() {
    static emulated::context own;
    api::set_context(&own);
}
inline int begin_global_capture(sluice::native_stream on) {
    return api::begin_capture(on, sluice::detail::capture_mode::global);
}

#elif defined(SLUICE_HIP_BACKEND)

// HIP has no contexts of the program's own, and does not tell of a reset.
inline int begin_global_capture(sluice::native_stream on) {
    return hipStreamBeginCapture(on, hipStreamCaptureModeGlobal);
}

#else

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
    void* const function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
    sluice::throw_if_failed(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...), name);
}

inline void reset_device() { sluice::throw_if_failed(cudaDeviceReset()); }
inline bool has_primary_context() {
    unsigned flags = 0;
    int active = 0;
    call_driver("cuDevicePrimaryCtxGetState", 0, &flags, &active);
    return active != 0;
}
inline void make_own_context() {
    void* own = nullptr;
    call_driver("cuInit", 0U);
    call_driver("cuCtxCreate_v2", &own, 0U, 0);
}
inline int begin_global_capture(sluice::native_stream on) {
    return cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal);
}

#endif

inline void replayed_mix(sluice::replay_chunk c, support::in_span in, support::out_span out) {
    support::enqueue_mix(c.stream, in, out);
}

/// On a thread that has made no call yet.
template <class Action>
void on_new_thread(Action action) {
    std::thread([&] { EXPECT_NO_THROW(action()); }).join();
}

/// Ends a death test's child with the result of its expectations, and without a check for leaks.
[[noreturn]] inline void exit_with_result() {
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i)
        std::fprintf(stderr, "line %d: %s\n", result.GetTestPartResult(i).line_number(),
                     result.GetTestPartResult(i).message());
    std::_Exit(result.Failed() ? 1 : 0);
}

} // namespace program

/// Calls `function` in a process that has not used the GPU yet.
#define EXPECT_ALONE(function)                                                                     \
    EXPECT_EXIT((function(), program::exit_with_result()), testing::ExitedWithCode(0), "")
