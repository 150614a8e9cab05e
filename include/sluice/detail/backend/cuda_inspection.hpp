#pragma once

#include <sluice/detail/backend/backend.hpp>
#include <sluice/detail/backend/captured_work.hpp>

#include <optional>

#include <cuda.h>

namespace SLUICE_NAMESPACE::detail::api {

/// The runtime reads the nodes only of kernels that it launched itself, and libraries launch
/// theirs through the driver.
struct kernel_node_calls {
    using parameter_info = CUresult (*)(void*, std::size_t, std::size_t*, std::size_t*);

    driver_call<cudaGraphNode_t, CUDA_KERNEL_NODE_PARAMS*> parameters{"cuGraphKernelNodeGetParams"};
    // Null before CUDA 12.4.
    parameter_info of_function =
        reinterpret_cast<parameter_info>(driver_function("cuFuncGetParamInfo", 12040));
    parameter_info of_kernel =
        reinterpret_cast<parameter_info>(driver_function("cuKernelGetParamInfo", 12040));
};

/// False if the driver does not give the parameters.
inline bool read_kernel_node(cudaGraphNode_t node, captured_work& work) {
    static const kernel_node_calls calls{};
    CUDA_KERNEL_NODE_PARAMS kernel{};
    if (calls.parameters(node, &kernel) != CUDA_SUCCESS) return false;
    if (kernel.kernelParams == nullptr) { // They are one block, or there are none.
        const void* block = nullptr;
        std::size_t bytes = 0;
        for (void** at = kernel.extra; at != nullptr && *at != CU_LAUNCH_PARAM_END; at += 2) {
            const auto key = reinterpret_cast<std::uintptr_t>(at[0]);
            if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) block = at[1];
            if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
                bytes = *static_cast<std::size_t*>(at[1]);
        }
        if (block != nullptr) work.add_parameter(block, bytes);
        return true;
    }
    const auto info = kernel.func != nullptr ? calls.of_function : calls.of_kernel;
    void* const handle = kernel.func != nullptr ? static_cast<void*>(kernel.func) : kernel.kern;
    if (info == nullptr) return false;
    for (std::size_t i = 0, offset = 0, bytes = 0;; ++i) {
        if (const CUresult result = info(handle, i, &offset, &bytes); result != CUDA_SUCCESS)
            return result == CUDA_ERROR_INVALID_VALUE; // It is past the last one.
        work.add_parameter(kernel.kernelParams[i], bytes);
    }
}

inline bool read_copy_node(cudaGraphNode_t node, captured_work& work) {
    cudaMemcpy3DParms copy{};
    if (returned(cudaGraphMemcpyNodeGetParams(node, &copy)) != cudaSuccess) return false;
    const auto add = [&](const cudaPitchedPtr& side, const cudaPos& at, bool& is_pageable) {
        if (side.ptr == nullptr) return; // It is an array.
        const char* const first =
            static_cast<const char*>(side.ptr) + (at.z * side.ysize + at.y) * side.pitch + at.x;
        work.add_parameter(static_cast<const void*>(&first), sizeof first);
        if (location where; locate(first, 1, where) == cudaSuccess)
            is_pageable = is_pageable || where.kind == memory_kind::pageable;
    };
    add(copy.srcPtr, copy.srcPos, work.reads_pageable);
    add(copy.dstPtr, copy.dstPos, work.writes_pageable);
    return true;
}

inline status read_graph(cudaGraph_t graph, captured_work& work);

/// False if the node may use memory that it does not show.
inline bool read_node(cudaGraphNode_t node, captured_work& work) {
    cudaGraphNodeType type{};
    if (returned(cudaGraphNodeGetType(node, &type)) != cudaSuccess) return false;
    if (type == cudaGraphNodeTypeKernel) return read_kernel_node(node, work);
    if (type == cudaGraphNodeTypeMemcpy) return read_copy_node(node, work);
    if (type == cudaGraphNodeTypeMemset) {
        cudaMemsetParams fill{};
        if (returned(cudaGraphMemsetNodeGetParams(node, &fill)) != cudaSuccess) return false;
        work.add_parameter(static_cast<const void*>(&fill.dst), sizeof fill.dst);
        return true;
    }
    if (type == cudaGraphNodeTypeGraph) {
        cudaGraph_t child = nullptr;
        return returned(cudaGraphChildGraphNodeGetGraph(node, &child)) == cudaSuccess &&
               read_graph(child, work) == cudaSuccess;
    }
    if (type == cudaGraphNodeTypeEmpty) return true;

    work.is_repeatable = false;
    cudaMemAllocNodeParams memory{};
    memory.bytesize = 1;
    const bool is_read =
        type == cudaGraphNodeTypeMemAlloc
            ? returned(cudaGraphMemAllocNodeGetParams(node, &memory)) == cudaSuccess
            : type == cudaGraphNodeTypeMemFree &&
                  returned(cudaGraphMemFreeNodeGetParams(node, static_cast<void*>(&memory.dptr))) ==
                      cudaSuccess;
    const auto first = reinterpret_cast<std::uintptr_t>(memory.dptr);
    if (is_read) work.allocations.push_back({first, first + memory.bytesize});
    return is_read;
}

inline status read_graph(cudaGraph_t graph, captured_work& work) {
    std::size_t count = 0;
    if (const status failed = returned(cudaGraphGetNodes(graph, nullptr, &count))) return failed;
    if (count == 0) return cudaSuccess;
    std::vector<cudaGraphNode_t> nodes(count);
    if (const status failed = returned(cudaGraphGetNodes(graph, nodes.data(), &count)))
        return failed;
    work.nodes += count;
    for (cudaGraphNode_t node : nodes)
        if (!read_node(node, work)) work.has_opaque_nodes = true;
    return cudaSuccess;
}

/// As `end_capture`, and says what was captured.
inline status end_inspected_capture(stream_handle stream, graph_handle& executable,
                                    captured_work& work) {
    cudaGraph_t captured = nullptr;
    status result = returned(cudaStreamEndCapture(stream, &captured));
    if (result == cudaSuccess) result = read_graph(captured, work);
    if (result == cudaSuccess)
        result = returned(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    if (captured != nullptr) returned(cudaGraphDestroy(captured));
    return result;
}

/// The allocation or registration that holds `address`, which may be any number.
inline std::optional<allocation_extent> allocation_at(std::uintptr_t address) noexcept {
    int wanted[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                    CU_POINTER_ATTRIBUTE_MEMORY_TYPE};
    unsigned long long start = 0;
    std::size_t size = 0;
    unsigned type = 0;
    void* answers[] = {&start, &size, &type};
    if (driver().pointer_attributes(3, wanted, answers, address) != CUDA_SUCCESS || type == 0 ||
        address - start >= size)
        return std::nullopt;
    return allocation_extent{start, start + size};
}

/// Waits for all streams of the current device.
inline status sync_device() noexcept { return returned(cudaDeviceSynchronize()); }

} // namespace SLUICE_NAMESPACE::detail::api
