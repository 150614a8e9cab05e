#pragma once

#include <sluice/resource/detail/owned.hpp>
#include <sluice/resource/device.hpp>

namespace SLUICE_NAMESPACE::detail {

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

namespace SLUICE_NAMESPACE {

/// `cudaEvent_t` on the CUDA back end.
using native_event = detail::api::event_handle;

/// A view of a recorded event.
class event_ref {
public:
    /// `handle` must have been recorded: a wait for one that was not orders nothing.
    explicit event_ref(native_event handle) noexcept : handle_(handle) {}
    event_ref(int) = delete;
    event_ref(std::nullptr_t) = delete;

    native_event get() const noexcept { return handle_; }

    /// Blocks until the work before the event is done. @throws error if that work failed.
    void sync(call_site where = call_site::current()) const {
        detail::require(detail::api::sync_event(handle_), "waiting for an event", where);
    }

    /// @throws error if the work before the event failed.
    bool ready(call_site where = call_site::current()) const {
        return detail::finished(detail::api::query_event(handle_), "querying an event", where);
    }

private:
    native_event handle_;
};

/// A point in a stream. It is born recorded, by `stream_ref::record`.
class event {
public:
    /// Takes over `handle`, which must have been recorded.
    static event adopt(native_event handle) noexcept { return event(handle); }

    /// Gives up the handle without destroying it.
    [[nodiscard]] native_event release() noexcept { return handle_.release(); }

    native_event get() const noexcept { return handle_.get(); }
    operator event_ref() const noexcept { return event_ref(get()); }

    void sync(call_site where = call_site::current()) const { event_ref(get()).sync(where); }
    bool ready(call_site where = call_site::current()) const {
        return event_ref(get()).ready(where);
    }

protected:
    explicit event(native_event handle) noexcept : handle_(handle) {}

private:
    detail::owned_event handle_;
};

/// An event that also notes the time, made by `stream_ref::record_timed`.
class timed_event : public event {
public:
    /// Takes over `handle`, which must have timing enabled and have been recorded.
    static timed_event adopt(native_event handle) noexcept { return timed_event(handle); }

    /// Waits for both events. @throws error if their work failed, or their devices differ.
    double seconds_since(const timed_event& start, call_site where = call_site::current()) const {
        start.sync(where);
        sync(where);
        float ms = 0;
        detail::require(detail::api::elapsed_ms(ms, start.get(), get()), "timing events", where);
        return 1e-3 * static_cast<double>(ms);
    }

private:
    using event::event;
};

} // namespace SLUICE_NAMESPACE
