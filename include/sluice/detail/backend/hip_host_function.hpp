#pragma once

// Host functions. ROCm 5.2 declares `hipLaunchHostFunc` and does not have it.

#include <sluice/detail/backend/gpu.hpp>

#include <memory>

namespace SLUICE_NAMESPACE::detail::api {

#if HIP_VERSION_MAJOR < 6

/// Adds a node behind what `stream` has captured so far.
inline status capture_host(stream_handle stream, const hipHostNodeParams& call) noexcept {
    hipStreamCaptureStatus state = hipStreamCaptureStatusNone;
    unsigned long long id = 0;
    hipGraph_t graph = nullptr;
    const hipGraphNode_t* before = nullptr;
    std::size_t count = 0;
    if (const status failed =
            returned(hipStreamGetCaptureInfo_v2(stream, &state, &id, &graph, &before, &count)))
        return failed;
    if (state != hipStreamCaptureStatusActive) return status_code::capture_invalidated;
    hipGraphNode_t node = nullptr;
    if (const status failed = returned(hipGraphAddHostNode(&node, graph, before, count, &call)))
        return failed;
    return returned(
        hipStreamUpdateCaptureDependencies(stream, &node, 1, hipStreamSetCaptureDependencies));
}

/// A stream's callback cannot be captured, and is also called after a kernel has faulted.
inline status launch_host(stream_handle stream, void (*function)(void*), void* argument) noexcept {
    bool capturing = false;
    if (const status failed = is_capturing(stream, capturing)) return failed;
    if (capturing) return capture_host(stream, {function, argument});

    auto* const call = new (std::nothrow) hipHostNodeParams{function, argument};
    if (call == nullptr) return status_code::out_of_memory;
    const auto callback = [](stream_handle, hipError_t so_far, void* given) {
        const std::unique_ptr<hipHostNodeParams> owned(static_cast<hipHostNodeParams*>(given));
        if (so_far == hipSuccess) owned->fn(owned->userData);
    };
    const status result = returned(hipStreamAddCallback(stream, callback, call, 0));
    if (result != status_code::success) delete call;
    return result;
}

#else

inline status launch_host(stream_handle stream, void (*function)(void*), void* argument) noexcept {
    return returned(hipLaunchHostFunc(stream, function, argument));
}

#endif

} // namespace SLUICE_NAMESPACE::detail::api
