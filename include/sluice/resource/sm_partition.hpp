#pragma once

#include <sluice/detail/backend/partition.hpp>
#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

/// Owns a green context: some of a device's SMs. Kernels on its streams run only there, while
/// those on ordinary streams still run anywhere. It must outlive its streams and their work.
class sm_partition {
public:
    /// Divides the current device in two: at least `sms` SMs, and the rest. The driver rounds up,
    /// on Hopper to a multiple of 8.
    /// @throws error if either side would be empty, or the toolkit or driver is older than 12.5,
    /// and always on the HIP back end.
    static std::pair<sm_partition, sm_partition> split(int sms,
                                                       call_site where = call_site::current()) {
        const int device = current_device(where);
        int all = 0;
        detail::require(detail::api::multiprocessors(device, all), "counting SMs", where);
        detail::api::device_resource part{};
        detail::api::device_resource rest{};
        if (sms > 0 && sms < all)
            require_support(detail::api::split_sms(device, sms, part, rest), "dividing SMs", where);
        if (part.sms == 0 || rest.sms == 0)
            detail::refuse("sm_partition::split",
                           "%d of this device's %d SMs, rounded up, leaves one side with none", sms,
                           all);
        return {sm_partition(device, part, where), sm_partition(device, rest, where)};
    }

    /// How many SMs it has.
    int sms() const noexcept { return sms_; }
    /// The device that they are on.
    int device() const noexcept { return device_; }

    /// A stream whose kernels run only on these SMs. Any thread may call it.
    /// @throws error if the stream cannot be made.
    stream make_stream(priority level = {}, call_site where = call_site::current()) const {
        if (!handle_) detail::refuse("sm_partition::make_stream", "this partition was moved from");
        const device_guard guard(device_, where);
        native_stream handle = nullptr;
        require_support(detail::api::create_partition_stream(handle, handle_.get(), level.value),
                        "creating a stream in a partition", where);
        return {stream::take_over{}, stream_ref(handle, device_)};
    }

private:
    sm_partition(int device, detail::api::device_resource& sms, call_site where)
        : device_(device), sms_(static_cast<int>(sms.sms)) {
        detail::api::partition_handle handle = nullptr;
        require_support(detail::api::create_partition(handle, device, sms), "creating a partition",
                        where);
        handle_ = detail::own<detail::api::destroy_partition>(handle);
    }

    static void require_support(detail::status result, const char* operation, call_site where) {
        if (result == detail::status_code::not_supported)
            throw error(detail::format("sluice: %s needs green contexts: %s", operation,
                                       detail::remedy::no_partitions),
                        result, operation, where);
        detail::require(result, operation, where);
    }

    detail::owned<detail::api::partition_handle, detail::api::destroy_partition> handle_;
    int device_;
    int sms_;
};

} // namespace SLUICE_NAMESPACE
