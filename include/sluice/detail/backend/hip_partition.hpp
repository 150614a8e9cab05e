#pragma once

// HIP has nothing like a green context, so no partition can be made.

#include <sluice/detail/backend/hip.hpp>

namespace SLUICE_NAMESPACE::detail::api {

struct device_resource {
    unsigned sms;
};

using partition_handle = device_resource*;

inline status split_sms(int, int, device_resource&, device_resource&) noexcept {
    return status_code::not_supported;
}
inline status create_partition(partition_handle&, int, device_resource&) noexcept {
    return status_code::not_supported;
}
inline status destroy_partition(partition_handle) noexcept { return status_code::not_supported; }
inline status create_partition_stream(stream_handle&, partition_handle, int) noexcept {
    return status_code::not_supported;
}

} // namespace SLUICE_NAMESPACE::detail::api
