#pragma once

#include <sluice/detail/backend/cuda_driver.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <cuda_runtime_api.h>

// It compiles `{.streams = n, .chunk_items = m}` as `{.streams = n}`, without a word.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
#error "sluice: nvcc 12.0 drops designated initialisers that follow a gap. Use CUDA 12.1 or later"
#endif

// Declared as cuda_fp16.h and cuda_bf16.h do, which take half a second each to compile.
struct __half2;        // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat162; // NOLINT(bugprone-reserved-identifier)

#if defined(__CUDACC__)
#define SLUICE_HOST_DEVICE __host__ __device__
#else
#define SLUICE_HOST_DEVICE
#endif

namespace SLUICE_NAMESPACE::detail::api {

inline constexpr bool is_gpu = true;

using context_handle = void*;

using stream_handle = cudaStream_t;
using event_handle = cudaEvent_t;
using pool_handle = cudaMemPool_t;
using graph_handle = cudaGraphExec_t;

template <class T>
inline constexpr bool copies_as_bytes =
    std::is_same_v<T, __half2> || std::is_same_v<T, __nv_bfloat162>;

/// The runtime also keeps a failure as the thread's last error, where the user would find it.
inline status returned(cudaError_t result) noexcept {
    if (result != cudaSuccess && result != cudaErrorNotReady) static_cast<void>(cudaGetLastError());
    return result;
}

inline status take_last_error() noexcept { return cudaGetLastError(); }
inline const char* describe(status code) noexcept {
    return cudaGetErrorString(static_cast<cudaError_t>(code));
}

inline void exchange_capture_mode(capture_mode& mode) noexcept {
    driver().exchange_capture_mode(&mode);
}

/// While one lives, this thread's calls do not disturb a capture of unrelated streams.
class cleanup_scope {
public:
    cleanup_scope() noexcept { exchange_capture_mode(mode_); }
    cleanup_scope(const cleanup_scope&) = delete;
    cleanup_scope& operator=(const cleanup_scope&) = delete;
    ~cleanup_scope() { exchange_capture_mode(mode_); }

private:
    capture_mode mode_ = capture_mode::relaxed;
};

inline status device_count(int& count) noexcept { return returned(cudaGetDeviceCount(&count)); }
inline status get_device(int& device) noexcept { return returned(cudaGetDevice(&device)); }
inline status set_device(int device) noexcept { return returned(cudaSetDevice(device)); }
inline status multiprocessors(int device, int& count) noexcept {
    return returned(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
}
/// Whether kernels may use the host's address of registered memory. Under WSL2 they may not.
inline bool can_use_host_pointer(int device) noexcept {
    int can = 0;
    returned(cudaDeviceGetAttribute(&can, cudaDevAttrCanUseHostPointerForRegisteredMem, device));
    return can != 0;
}
/// Whether the program has set `cudaDeviceScheduleBlockingSync` for the current device.
inline bool waits_must_sleep() noexcept {
    unsigned flags = 0;
    returned(cudaGetDeviceFlags(&flags));
    return (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync;
}
inline status device_memory(std::size_t& available, std::size_t& total) noexcept {
    return returned(cudaMemGetInfo(&available, &total));
}

inline stream_handle handle_of(default_stream which) noexcept {
    return which == default_stream::legacy ? cudaStreamLegacy : cudaStreamPerThread;
}
inline status create_stream(stream_handle& stream, int priority) noexcept {
    return returned(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
}
inline status destroy_stream(stream_handle stream) noexcept {
    return returned(cudaStreamDestroy(stream));
}
inline status stream_priority(stream_handle stream, int& priority) noexcept {
    return returned(cudaStreamGetPriority(stream, &priority));
}
/// Unlike a handle, an id is never reused. It cannot be read during a capture.
inline status stream_id(stream_handle stream, unsigned long long& id) noexcept {
    return returned(cudaStreamGetId(stream, &id));
}

inline status create_event(event_handle& event, bool timed) noexcept {
    return returned(
        cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming));
}
inline status destroy_event(event_handle event) noexcept {
    return returned(cudaEventDestroy(event));
}
inline status record_event(event_handle event, stream_handle stream) noexcept {
    return returned(cudaEventRecord(event, stream));
}
inline status wait_event(stream_handle stream, event_handle event) noexcept {
    return returned(cudaStreamWaitEvent(stream, event, 0));
}
inline status elapsed_ms(float& ms, event_handle start, event_handle end) noexcept {
    return returned(cudaEventElapsedTime(&ms, start, end));
}

inline status free_device(void* memory) noexcept { return returned(cudaFree(memory)); }
inline status free_pinned(void* memory) noexcept { return returned(cudaFreeHost(memory)); }
inline status unregister_host(void* memory) noexcept {
    return returned(cudaHostUnregister(memory));
}

inline status destroy_pool(pool_handle pool) noexcept { return returned(cudaMemPoolDestroy(pool)); }
inline status free_ordered(void* memory, stream_handle stream) noexcept {
    return returned(cudaFreeAsync(memory, stream));
}

/// The calling thread's context, or null. A thread has none until a call needs one.
inline context_handle current_context() noexcept {
    context_handle context = nullptr;
    driver().get_context(&context);
    return context;
}
inline status set_context(context_handle context) noexcept { return driver().set_context(context); }
/// A reset keeps a primary context's handle, but changes its id. It fails once the context is gone.
inline status context_id(context_handle context, unsigned long long& id) noexcept {
    return driver().context_id(context, &id);
}

/// Makes a device's primary context current. `set_device` would also make it the device that the
/// runtime picks for a thread with no context, and to undo that starts a context.
inline status set_primary_context(int device) noexcept {
    int handle = 0;
    context_handle context = nullptr;
    // From here on the runtime keeps the context alive.
    if (const status failed = returned(cudaInitDevice(device, 0, 0))) return failed;
    if (const status failed = driver().device_handle(&handle, device)) return failed;
    if (const status failed = driver().retain_primary(&context, handle)) return failed;
    driver().release_primary(handle);
    return set_context(context);
}

/// The bytes from `device_address` to the end of its allocation. Only the driver knows them.
inline status bytes_to_end(const void* device_address, std::size_t& bytes) noexcept {
    int wanted[] = {11, 12}; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR and _RANGE_SIZE in cuda.h
    unsigned long long start = 0;
    std::size_t size = 0;
    void* answers[] = {&start, &size};
    const auto address = reinterpret_cast<unsigned long long>(device_address);
    const status result = driver().pointer_attributes(2, wanted, answers, address);
    bytes = address >= start && address - start < size ? start + size - address : 0;
    return result;
}

/// Where a range lies, as the current device sees it.
inline status locate(const void* memory, std::size_t bytes, location& found) noexcept {
    // Without a context pinned memory has no device address, and so looks pageable.
    if (int device = 0; current_context() == nullptr) {
        if (const status failed = get_device(device)) return failed;
        if (const status failed = set_device(device)) return failed;
    }
    cudaPointerAttributes attributes{};
    if (const status failed = returned(cudaPointerGetAttributes(&attributes, memory)))
        return failed;
    std::size_t pinned = 0;
    if (attributes.type == cudaMemoryTypeHost && attributes.devicePointer != nullptr)
        if (const status failed = bytes_to_end(attributes.devicePointer, pinned)) return failed;
    found = {memory_kind::pageable, attributes.device, attributes.devicePointer};
    if (attributes.type == cudaMemoryTypeDevice)
        found.kind = memory_kind::device;
    else if (attributes.type == cudaMemoryTypeManaged)
        found.kind = memory_kind::managed;
    else if (pinned != 0 && pinned >= bytes)
        found.kind = memory_kind::pinned;
    else
        found.device_address = nullptr;
    return cudaSuccess;
}

/// If `memory` is pinned, the bytes from there to the end of its allocation or registration.
inline std::optional<std::size_t> pinned_bytes_from(const void* memory) noexcept {
    location found;
    std::size_t bytes = 0;
    if (locate(memory, 1, found) != cudaSuccess || found.kind != memory_kind::pinned ||
        bytes_to_end(found.device_address, bytes) != cudaSuccess)
        return std::nullopt;
    return bytes;
}

/// For memory that is not pageable. 0 if the driver does not say.
inline std::size_t bytes_to_end_of_allocation(const void* device_address) noexcept {
    std::size_t bytes = 0;
    return bytes_to_end(device_address, bytes) == cudaSuccess ? bytes : 0;
}

/// Copies in any order, of memory that is not pageable. `not_supported` says that nothing was
/// enqueued, as with an older toolkit or driver, on the legacy stream or in a capture.
inline status copy_batch([[maybe_unused]] stream_handle stream, [[maybe_unused]] void** to,
                         [[maybe_unused]] const void** from, [[maybe_unused]] std::size_t* bytes,
                         [[maybe_unused]] std::size_t count) noexcept {
#if CUDART_VERSION >= 12080
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (stream == cudaStreamLegacy ||
        returned(cudaStreamIsCapturing(stream, &capture)) != cudaSuccess ||
        capture != cudaStreamCaptureStatusNone)
        return status_code::not_supported;
    cudaMemcpyAttributes all{};
    all.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    std::size_t first = 0;
#if CUDART_VERSION >= 13000
    const status result =
        returned(cudaMemcpyBatchAsync(to, from, bytes, count, &all, &first, 1, stream));
#else
    std::size_t failed_at = 0;
    const status result = returned(cudaMemcpyBatchAsync(to, const_cast<void**>(from), bytes, count,
                                                        &all, &first, 1, &failed_at, stream));
#endif
    // Single copies name the cause, or get round it.
    return result == cudaErrorCallRequiresNewerDriver || result == cudaErrorInvalidValue
               ? status_code::not_supported
               : result;
#else
    return status_code::not_supported;
#endif
}

inline status set_bytes(stream_handle stream, void* to, int value, std::size_t bytes) noexcept {
    return returned(cudaMemsetAsync(to, value, bytes, stream));
}
/// `function` may call no CUDA function, and is never called after a kernel has faulted.
inline status launch_host(stream_handle stream, void (*function)(void*), void* argument) noexcept {
    return returned(cudaLaunchHostFunc(stream, function, argument));
}

inline status begin_capture(stream_handle stream) noexcept {
    return returned(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
}
/// 0 if the stream is not being captured.
inline status capture_id(stream_handle stream, unsigned long long& id) noexcept {
    cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    const status result = returned(cudaStreamGetCaptureInfo(stream, &state, &id));
    if (state != cudaStreamCaptureStatusActive)
        id = state == cudaStreamCaptureStatusNone ? 0 : ~0ULL;
    return result;
}
inline status is_capturing(stream_handle stream, bool& capturing) noexcept {
    cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    const status result = returned(cudaStreamIsCapturing(stream, &state));
    capturing = state != cudaStreamCaptureStatusNone;
    return result;
}
inline status launch_graph(graph_handle graph, stream_handle stream) noexcept {
    return returned(cudaGraphLaunch(graph, stream));
}
inline status destroy_graph(graph_handle graph) noexcept {
    return returned(cudaGraphExecDestroy(graph));
}

namespace raw {

inline status sync_stream(stream_handle stream) noexcept {
    return returned(cudaStreamSynchronize(stream));
}

inline status query_stream(stream_handle stream) noexcept {
    return returned(cudaStreamQuery(stream));
}

inline status sync_event(event_handle event) noexcept {
    return returned(cudaEventSynchronize(event));
}

inline status query_event(event_handle event) noexcept { return returned(cudaEventQuery(event)); }

inline status allocate_device(void*& memory, std::size_t bytes) noexcept {
    return returned(cudaMalloc(&memory, bytes));
}

inline status allocate_pinned(void*& memory, std::size_t bytes) noexcept {
    return returned(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
}

inline status register_host(void* memory, std::size_t bytes, bool read_only) noexcept {
    const unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
    return returned(
        cudaHostRegister(memory, bytes, read_only ? flags | cudaHostRegisterReadOnly : flags));
}

inline status create_pool(pool_handle& pool, int device, std::uint64_t keep_bytes) noexcept {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    pool_handle made = nullptr;
    status result = returned(cudaMemPoolCreate(&made, &properties));
    if (result != cudaSuccess) return result;
    result = returned(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &keep_bytes));
    if (result == cudaSuccess)
        pool = made;
    else
        returned(cudaMemPoolDestroy(made));
    return result;
}

inline status pool_bytes_in_use(pool_handle pool, std::uint64_t& bytes) noexcept {
    return returned(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
}

inline status allocate_ordered(void*& memory, std::size_t bytes, stream_handle stream,
                               pool_handle pool) noexcept {
    return returned(pool != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, pool, stream)
                                    : cudaMallocAsync(&memory, bytes, stream));
}

inline status copy(stream_handle stream, void* to, const void* from, std::size_t bytes) noexcept {
    return returned(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

inline status copy_rows(stream_handle stream, const row_copy& what) noexcept {
    return returned(cudaMemcpy2DAsync(what.to, what.to_pitch, what.from, what.from_pitch,
                                      what.row_bytes, what.rows, cudaMemcpyDefault, stream));
}

inline status end_capture(stream_handle stream, graph_handle* executable) noexcept {
    cudaGraph_t captured = nullptr;
    status result = returned(cudaStreamEndCapture(stream, &captured));
    if (result == cudaSuccess && executable != nullptr)
        result = returned(cudaGraphInstantiateWithFlags(executable, captured, 0));
    if (captured != nullptr) returned(cudaGraphDestroy(captured));
    return result;
}

} // namespace raw

} // namespace SLUICE_NAMESPACE::detail::api

#include <sluice/detail/backend/cuda_kernels.hpp>
