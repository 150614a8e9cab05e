#pragma once

#include <sluice/detail/os/process.hpp>
#include <sluice/resource/device.hpp>

#include <memory>
#include <type_traits>

namespace SLUICE_NAMESPACE::detail {

/// Ignores a failure to destroy a handle, as happens at runtime shutdown, and leaves the handle
/// alone in a forked child.
template <auto Destroy>
struct handle_deleter {
    process_mark maker{};

    void operator()(auto* handle) const noexcept {
        if (maker.forked()) return;
        const api::cleanup_scope cleanup;
        Destroy(handle);
    }
};

/// Owns a back-end handle.
template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, handle_deleter<Destroy>>;

using owned_event = owned<api::event_handle, api::destroy_event>;

/// An event that is not recorded yet, for drivers that record one again and again.
inline owned_event make_event(int device, bool timed = false,
                              call_site where = call_site::current()) {
    const device_guard guard(device, where);
    api::event_handle handle = nullptr;
    require(api::create_event(handle, timed), "creating an event", where);
    return owned_event(handle);
}

} // namespace SLUICE_NAMESPACE::detail
