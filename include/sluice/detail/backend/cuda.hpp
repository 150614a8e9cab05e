#pragma once

#include <sluice/detail/backend/status.hpp>

#include <cstddef>
#include <cstdint>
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

/// While one lives, this thread's calls do not disturb a capture of unrelated streams.
class cleanup_scope {
public:
    cleanup_scope() noexcept { returned(cudaThreadExchangeStreamCaptureMode(&mode_)); }
    cleanup_scope(const cleanup_scope&) = delete;
    cleanup_scope& operator=(const cleanup_scope&) = delete;
    ~cleanup_scope() { returned(cudaThreadExchangeStreamCaptureMode(&mode_)); }

private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline status device_count(int& count) noexcept { return returned(cudaGetDeviceCount(&count)); }
inline status get_device(int& device) noexcept { return returned(cudaGetDevice(&device)); }
inline status set_device(int device) noexcept { return returned(cudaSetDevice(device)); }
inline status multiprocessors(int device, int& count) noexcept {
    return returned(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
}
inline status device_memory(std::size_t& available, std::size_t& total) noexcept {
    return returned(cudaMemGetInfo(&available, &total));
}

inline status create_stream(stream_handle& stream, int priority) noexcept {
    return returned(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
}
inline status destroy_stream(stream_handle stream) noexcept {
    return returned(cudaStreamDestroy(stream));
}
inline status sync_stream(stream_handle stream) noexcept {
    return returned(cudaStreamSynchronize(stream));
}
inline status query_stream(stream_handle stream) noexcept {
    return returned(cudaStreamQuery(stream));
}
inline status stream_priority(stream_handle stream, int& priority) noexcept {
    return returned(cudaStreamGetPriority(stream, &priority));
}
/// Unlike a handle, an id is never reused.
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
inline status sync_event(event_handle event) noexcept {
    return returned(cudaEventSynchronize(event));
}
inline status query_event(event_handle event) noexcept { return returned(cudaEventQuery(event)); }
inline status elapsed_ms(float& ms, event_handle start, event_handle end) noexcept {
    return returned(cudaEventElapsedTime(&ms, start, end));
}

inline status allocate_device(void*& memory, std::size_t bytes) noexcept {
    return returned(cudaMalloc(&memory, bytes));
}
inline status free_device(void* memory) noexcept { return returned(cudaFree(memory)); }
inline status allocate_pinned(void*& memory, std::size_t bytes) noexcept {
    return returned(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
}
inline status free_pinned(void* memory) noexcept { return returned(cudaFreeHost(memory)); }
inline status register_host(void* memory, std::size_t bytes, bool read_only) noexcept {
    const unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
    return returned(
        cudaHostRegister(memory, bytes, read_only ? flags | cudaHostRegisterReadOnly : flags));
}
inline status unregister_host(void* memory) noexcept {
    return returned(cudaHostUnregister(memory));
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
inline status destroy_pool(pool_handle pool) noexcept { return returned(cudaMemPoolDestroy(pool)); }
inline status pool_bytes_in_use(pool_handle pool, std::uint64_t& bytes) noexcept {
    return returned(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
}
/// A null `pool` means the device's current one.
inline status allocate_ordered(void*& memory, std::size_t bytes, stream_handle stream,
                               pool_handle pool) noexcept {
    return returned(pool != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, pool, stream)
                                    : cudaMallocAsync(&memory, bytes, stream));
}
inline status free_ordered(void* memory, stream_handle stream) noexcept {
    return returned(cudaFreeAsync(memory, stream));
}

/// A function of the driver, which users then need not link. Null if the driver lacks it.
inline void* driver_function(const char* name) noexcept {
    void* function = nullptr;
#if CUDART_VERSION >= 13000
    returned(cudaGetDriverEntryPointByVersion(name, &function, 13000, cudaEnableDefault, nullptr));
#else
    returned(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr));
#endif
    return function;
}

/// Whether one allocation or registration holds all the bytes. Only the driver knows its extent.
inline bool in_one_allocation(const void* device_address, std::size_t bytes) noexcept {
    using get_attributes = int (*)(unsigned, int*, void**, unsigned long long);
    static const auto query =
        reinterpret_cast<get_attributes>(driver_function("cuPointerGetAttributes"));
    int wanted[] = {11, 12}; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR and _RANGE_SIZE in cuda.h
    unsigned long long start = 0;
    std::size_t size = 0;
    void* answers[] = {&start, &size};
    const auto address = reinterpret_cast<unsigned long long>(device_address);
    return query != nullptr && query(2, wanted, answers, address) == 0 && address >= start &&
           address - start + bytes <= size;
}

/// The calling thread's context. A thread has none until a call needs one, and without one pinned
/// memory has no device address, and so looks pageable. So this binds the current device's.
inline status get_context(context_handle& context) noexcept {
    static const auto get = reinterpret_cast<int (*)(void**)>(driver_function("cuCtxGetCurrent"));
    if (get != nullptr && get(&context) == 0 && context != nullptr) return cudaSuccess;
    int device = 0;
    if (const status failed = get_device(device)) return failed;
    if (const status failed = set_device(device)) return failed;
    return get != nullptr ? get(&context) : status_code::old_driver;
}

inline status set_context(context_handle context) noexcept {
    static const auto set = reinterpret_cast<int (*)(void*)>(driver_function("cuCtxSetCurrent"));
    return set != nullptr ? set(context) : status_code::old_driver;
}

inline status locate(const void* memory, std::size_t bytes, location& found) noexcept {
    context_handle context = nullptr;
    if (const status unbound = get_context(context)) return unbound;
    cudaPointerAttributes attributes{};
    const status result = returned(cudaPointerGetAttributes(&attributes, memory));
    found = {memory_kind::pageable, attributes.device, attributes.devicePointer};
    if (attributes.type == cudaMemoryTypeDevice)
        found.kind = memory_kind::device;
    else if (attributes.type == cudaMemoryTypeManaged)
        found.kind = memory_kind::managed;
    else if (attributes.type == cudaMemoryTypeHost &&
             in_one_allocation(attributes.devicePointer, bytes))
        found.kind = memory_kind::pinned;
    else
        found.device_address = nullptr;
    return result;
}

inline status copy(stream_handle stream, void* to, const void* from, std::size_t bytes) noexcept {
    return returned(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}
inline status copy_rows(stream_handle stream, const row_copy& what) noexcept {
    return returned(cudaMemcpy2DAsync(what.to, what.to_pitch, what.from, what.from_pitch,
                                      what.row_bytes, what.rows, cudaMemcpyDefault, stream));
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
inline status is_capturing(stream_handle stream, bool& capturing) noexcept {
    cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    const status result = returned(cudaStreamIsCapturing(stream, &state));
    capturing = state != cudaStreamCaptureStatusNone;
    return result;
}
/// Ends the capture even when it fails. A null `executable` discards what was captured.
inline status end_capture(stream_handle stream, graph_handle* executable) noexcept {
    cudaGraph_t captured = nullptr;
    status result = returned(cudaStreamEndCapture(stream, &captured));
    if (result == cudaSuccess && executable != nullptr)
        result = returned(cudaGraphInstantiateWithFlags(executable, captured, 0));
    if (captured != nullptr) returned(cudaGraphDestroy(captured));
    return result;
}
inline status launch_graph(graph_handle graph, stream_handle stream) noexcept {
    return returned(cudaGraphLaunch(graph, stream));
}
inline status destroy_graph(graph_handle graph) noexcept {
    return returned(cudaGraphExecDestroy(graph));
}

} // namespace SLUICE_NAMESPACE::detail::api

#include <sluice/detail/backend/cuda_kernels.hpp>
