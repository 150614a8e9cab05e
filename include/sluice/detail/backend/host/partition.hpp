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
    if (const status refused = multiprocessors(device, all)) return refused;
    part.sms = static_cast<unsigned>(round_up(wanted, 2));
    rest.sms = static_cast<unsigned>(all) - part.sms;
    return status_code::success;
}

inline status create_partition(partition_handle& partition, int /*device*/, device_resource& sms) {
    if (const status refused = emulated::enter()) return refused;
    partition = new device_resource(sms);
    emulated::the_machine().live_objects.add();
    return status_code::success;
}

inline status destroy_partition(partition_handle partition) {
    delete partition;
    emulated::the_machine().live_objects.add(-1);
    return status_code::success;
}

inline status create_partition_stream(stream_handle& stream, partition_handle partition,
                                      int priority) {
    return partition != nullptr ? create_stream(stream, priority) : status_code::invalid_handle;
}

} // namespace SLUICE_NAMESPACE::detail::api
