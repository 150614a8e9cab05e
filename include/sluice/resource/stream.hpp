#pragma once

#include <sluice/resource/event.hpp>

#include <type_traits>
#include <utility>

namespace SLUICE_NAMESPACE {

/// As in CUDA, lower runs first, 0 is the default, and a value out of range is clamped.
struct priority {
    int value = 0;
};

/// `cudaStream_t` on the CUDA back end.
using native_stream = detail::api::stream_handle;

class stream;

/// A view of a stream, sluice's or anyone's. Its functions throw `error` when the call fails.
class stream_ref {
public:
    /// Refers to a stream of the current device.
    explicit stream_ref(native_stream handle) : stream_ref(handle, current_device()) {}
    stream_ref(native_stream handle, int device) noexcept : handle_(handle), device_(device) {}
    stream_ref(int) = delete;
    stream_ref(std::nullptr_t) = delete;

    /// From another library's view of a stream of the current device, such as `cuda::stream_ref`.
    template <class Foreign>
        requires std::is_trivially_copyable_v<Foreign> &&
                 std::is_same_v<decltype(std::declval<const Foreign&>().get()), native_stream>
    stream_ref(const Foreign& view) : stream_ref(view.get(), current_device()) {}

    native_stream get() const noexcept { return handle_; }
    operator native_stream() const noexcept { return handle_; }
    int device() const noexcept { return device_; }

    sluice::priority priority(call_site where = call_site::current()) const {
        int value = 0;
        detail::require(detail::api::stream_priority(handle_, value), "reading a priority", where);
        return {value};
    }

    /// Blocks until all work so far is done.
    void sync(call_site where = call_site::current()) const {
        detail::require(detail::api::sync_stream(handle_), "waiting for a stream", where);
    }

    bool ready(call_site where = call_site::current()) const {
        return detail::finished(detail::api::query_stream(handle_), "querying a stream", where);
    }

    /// Holds later work back until `point` is passed. It does not block the host.
    void wait(event_ref point, call_site where = call_site::current()) const {
        detail::require(detail::api::wait_event(handle_, point.get()), "ordering a stream", where);
    }

    [[nodiscard]] event record(call_site where = call_site::current()) const {
        return event::adopt(record_new(false, where));
    }

    [[nodiscard]] timed_event record_timed(call_site where = call_site::current()) const {
        return timed_event::adopt(record_new(true, where));
    }

private:
    friend class stream;

    native_event record_new(bool timed, call_site where) const {
        detail::owned_event made = detail::make_event(device_, timed, where);
        detail::require(detail::api::record_event(made.get(), handle_), "recording an event",
                        where);
        return made.release();
    }

    native_stream handle_;
    int device_;
};

/// Owns a stream that does not synchronise with the legacy default stream. Destroying it returns
/// at once, and its work goes on.
class stream : public stream_ref {
public:
    /// On the current device. @throws error if there is no GPU, or the driver is too old.
    stream() : stream(sluice::priority{}) {}
    explicit stream(sluice::priority level, call_site where = call_site::current())
        : stream_ref(native_stream{}, current_device(where)) {
        detail::require(detail::api::create_stream(handle_, level.value), "creating a stream",
                        where);
        owner_ = owner(handle_);
    }

    stream(stream&& other) noexcept : stream_ref(other.get(), other.device()) {
        *this = std::move(other);
    }
    stream& operator=(stream&& other) noexcept {
        owner_ = std::move(other.owner_);
        other.handle_ = nullptr;
        handle_ = owner_.get();
        device_ = other.device_;
        return *this;
    }
    ~stream() = default;

    /// Takes over a stream of the current device.
    static stream adopt(native_stream handle) { return {handle, current_device()}; }

    /// Gives up the handle without destroying it.
    [[nodiscard]] native_stream release() noexcept {
        handle_ = nullptr;
        return owner_.release();
    }

private:
    using owner = detail::owned<native_stream, detail::api::destroy_stream>;

    stream(native_stream handle, int device) noexcept
        : stream_ref(handle, device), owner_(handle) {}

    owner owner_;
};

} // namespace SLUICE_NAMESPACE
