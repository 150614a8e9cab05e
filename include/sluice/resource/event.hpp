#pragma once

#include <sluice/resource/detail/owned.hpp>
#include <sluice/resource/device.hpp>

namespace SLUICE_NAMESPACE {

/// `cudaEvent_t` on the CUDA back end, and `hipEvent_t` on the HIP back end.
using native_event = detail::api::event_handle;

/// A view of a recorded event. It does not keep the event alive. Any thread may use it.
class event_ref {
public:
    /// `handle` must have been recorded: a wait for one that was not orders nothing.
    explicit event_ref(native_event handle) noexcept : handle_(handle) {}
    /// 0 is not an event.
    event_ref(int) = delete;
    /// Null is not an event.
    event_ref(std::nullptr_t) = delete;

    /// The handle, for your own CUDA calls.
    native_event get() const noexcept { return handle_; }

    /// Blocks until the work before the event is done. @throws error if that work failed.
    void sync(call_site where = call_site::current()) const {
        detail::require(detail::api::sync_event(handle_), "waiting for an event", where);
    }

    /// Whether the work before the event is done. @throws error if that work failed.
    bool ready(call_site where = call_site::current()) const {
        return detail::finished(detail::api::query_event(handle_), "querying an event", where);
    }

private:
    native_event handle_;
};

/// Owns a point in a stream. `stream_ref::record` makes it. Any thread may wait for it.
class event {
public:
    /// Takes over `handle`, which must have been recorded.
    static event adopt(native_event handle) noexcept { return event(handle); }

    /// Gives up the handle without destroying it.
    [[nodiscard]] native_event release() noexcept { return handle_.release(); }

    /// The handle, which stays this object's; null after a move or `release`.
    native_event get() const noexcept { return handle_.get(); }
    /// A view, which must not outlive this object: `event_ref e = stream.record();` dangles, so
    /// write `auto e`. As an argument, as in `other.wait(stream.record())`, it is safe.
    operator event_ref() const noexcept SLUICE_DETAIL_LIFETIMEBOUND { return event_ref(get()); }

    /// Blocks until the work before the event is done. @throws error if that work failed.
    void sync(call_site where = call_site::current()) const { event_ref(get()).sync(where); }
    /// Whether the work before the event is done. @throws error if that work failed.
    bool ready(call_site where = call_site::current()) const {
        return event_ref(get()).ready(where);
    }

protected:
    /// @private
    explicit event(native_event handle) noexcept
        : handle_(detail::own<detail::api::destroy_event>(handle)) {}

private:
    detail::owned_event handle_;
};

/// An event that also notes the time, made by `stream_ref::record_timed`.
class timed_event : public event {
public:
    /// Takes over `handle`, which must have timing enabled and have been recorded.
    static timed_event adopt(native_event handle) noexcept { return timed_event(handle); }

    /// Waits for both events, and returns the device's time from `start` to this one.
    /// @throws error if their work failed, or their devices differ.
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
