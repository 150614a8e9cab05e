#pragma once

// The host back end's partitions. They count SMs, in pairs, and confine nothing.

#include <sluice/detail/backend/host.hpp>

namespace SLUICE_NAMESPACE::detail::api {

struct device_resource {
    unsigned sms;
};

using partition_handle = device_resource*;

inline status split_sms(int device, int wanted, device_resource& part, device_resource& rest) {
    int all = 0;
    if (const status failed = multiprocessors(device, all)) return failed;
    part.sms = static_cast<unsigned>(round_up(wanted, 2));
    rest.sms = static_cast<unsigned>(all) - part.sms;
    return status_code::success;
}

inline status create_partition(partition_handle& partition, int /*device*/, device_resource& sms) {
    if (const status failed = emulated::begin_call()) return failed;
    return emulated::create(partition, sms);
}

inline status destroy_partition(partition_handle partition) { return emulated::destroy(partition); }

inline status create_partition_stream(stream_handle& stream, partition_handle partition,
                                      int priority) {
    return partition != nullptr ? create_stream(stream, priority) : status_code::invalid_handle;
}

} // namespace SLUICE_NAMESPACE::detail::api
