#pragma once

#include <sluice/resource/detail/range.hpp>
#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

/// Enqueues `function(i)` for each i below `count`, in parallel, on the stream's device.
/// `function` is a SLUICE_HOST_DEVICE lambda or functor, and is copied. Any thread may call it.
/// @throws error if the launch fails.
template <detail::kernel_function Function>
void for_each(stream_ref on, std::size_t count, Function function,
              call_site where = call_site::current()) {
    if (count == 0) return;
    const device_guard guard(on.device(), where);
    detail::require(detail::api::launch_each(on, count, function), "for_each", where);
}

/// Adds to a counter that the calls of a `for_each` share, and returns what it held.
template <class Count>
    requires(std::is_same_v<Count, int> || std::is_same_v<Count, unsigned> ||
             std::is_same_v<Count, unsigned long long>)
SLUICE_HOST_DEVICE Count atomic_add(Count& counter, std::type_identity_t<Count> amount) {
    return detail::api::fetch_add(&counter, amount);
}

} // namespace SLUICE_NAMESPACE
