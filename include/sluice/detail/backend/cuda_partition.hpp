#pragma once

// Green contexts. Only the driver has them, from 12.5 on as used here. What they need of cuda.h is
// declared below, so that this compiles with older toolkits, where `split_sms` is not supported.

#include <sluice/detail/backend/cuda.hpp>

namespace SLUICE_NAMESPACE::detail::api {

struct green_context;
using partition_handle = green_context*;

/// `CUdevResource`, which the driver fills.
struct alignas(8) device_resource {
    unsigned char header[96];
    unsigned sms;
    unsigned char reserved[44];
};

template <class... Arguments>
status call_driver(const char* name, Arguments... arguments) noexcept {
    constexpr unsigned version = 12050;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(driver_function(name, version));
    return function != nullptr ? function(arguments...) : status_code::not_supported;
}

/// Divides the device into at least `wanted` SMs and the rest, which may be none.
inline status split_sms(int device, int wanted, device_resource& part,
                        device_resource& rest) noexcept {
    constexpr int sm_type = 1; // CU_DEV_RESOURCE_TYPE_SM
    int handle = 0;
    device_resource whole{};
    unsigned parts = 1;
    // It makes the primary context, which each green context would else make and drop.
    if (const status failed = set_device(device)) return failed;
    if (const status failed = driver().device_handle(&handle, device)) return failed;
    if (const status failed = call_driver("cuDeviceGetDevResource", handle, &whole, sm_type))
        return failed;
    return call_driver("cuDevSmResourceSplitByCount", &part, &parts, &whole, &rest, 0U,
                       static_cast<unsigned>(wanted));
}

inline status create_partition(partition_handle& partition, int device,
                               device_resource& sms) noexcept {
    constexpr unsigned required_flags = 1; // CU_GREEN_CTX_DEFAULT_STREAM
    int handle = 0;
    void* descriptor = nullptr;
    if (const status failed = driver().device_handle(&handle, device)) return failed;
    if (const status failed = call_driver("cuDevResourceGenerateDesc", &descriptor, &sms, 1U))
        return failed;
    return call_driver("cuGreenCtxCreate", &partition, descriptor, handle, required_flags);
}

inline status destroy_partition(partition_handle partition) noexcept {
    return call_driver("cuGreenCtxDestroy", partition);
}

inline status create_partition_stream(stream_handle& stream, partition_handle partition,
                                      int priority) noexcept {
    return call_driver("cuGreenCtxStreamCreate", &stream, partition,
                       unsigned{cudaStreamNonBlocking}, priority);
}

} // namespace SLUICE_NAMESPACE::detail::api
