#pragma once

#include <sluice/resource/event.hpp>

#include <utility>

namespace SLUICE_NAMESPACE {

/// As in CUDA, lower runs first, 0 is the default, and a value out of range is clamped.
struct priority {
    int value = 0; ///< The number that `cudaStreamCreateWithPriority` takes.
};

/// `cudaStream_t` on the CUDA back end.
using native_stream = detail::api::stream_handle;

/// A view of a stream, sluice's or anyone's. It does not keep the stream alive. Any thread may use
/// it.
class stream_ref {
public:
    /// Refers to a stream of the current device. @throws error if there is no GPU.
    explicit stream_ref(native_stream handle) : stream_ref(handle, current_device()) {}
    /// Refers to a stream of `device`.
    stream_ref(native_stream handle, int device) noexcept : handle_(handle), device_(device) {}
    /// For the default stream, write `stream_ref(native_stream{})`.
    stream_ref(int) = delete;
    /// For the default stream, write `stream_ref(native_stream{})`.
    stream_ref(std::nullptr_t) = delete;

    /// From another library's view of a stream of the current device, such as `cuda::stream_ref`.
    template <class Foreign>
        requires std::is_trivially_copyable_v<Foreign> &&
                 std::is_same_v<decltype(std::declval<const Foreign&>().get()), native_stream>
    stream_ref(const Foreign& view) : stream_ref(view.get(), current_device()) {}

    /// The handle, for your own CUDA calls.
    native_stream get() const noexcept { return handle_; }
    /// As `get()`.
    operator native_stream() const noexcept { return handle_; }
    /// The device that the stream belongs to.
    int device() const noexcept { return device_; }

    /// Its priority, after clamping. @throws error if the stream is not valid.
    sluice::priority priority(call_site where = call_site::current()) const {
        int value = 0;
        detail::require(detail::api::stream_priority(handle_, value), "reading a priority", where);
        return {value};
    }

    /// Blocks until all work so far is done. @throws error if that work failed.
    void sync(call_site where = call_site::current()) const {
        detail::require(detail::api::sync_stream(handle_), "waiting for a stream", where);
    }

    /// Whether all work so far is done. @throws error if that work failed.
    bool ready(call_site where = call_site::current()) const {
        return detail::finished(detail::api::query_stream(handle_), "querying a stream", where);
    }

    /// Holds later work back until `point` is passed. It does not block the host.
    /// @throws error if the wait cannot be enqueued.
    void wait(event_ref point, call_site where = call_site::current()) const {
        detail::require(detail::api::wait_event(handle_, point.get()), "ordering a stream", where);
    }

    /// A new event behind all work so far. @throws error if it cannot be recorded.
    [[nodiscard]] event record(call_site where = call_site::current()) const {
        return event::adopt(record_new(false, where));
    }

    /// As `record`, and the event notes the time at which it is passed.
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
    /// On the current device, with priority `level`. @throws error as `stream()` does.
    explicit stream(sluice::priority level, call_site where = call_site::current())
        : stream_ref(native_stream{}, current_device(where)) {
        detail::require(detail::api::create_stream(handle_, level.value), "creating a stream",
                        where);
        owner_.reset(handle_);
    }

    /// Leaves `other` with no handle.
    stream(stream&& other) noexcept
        : stream_ref(std::exchange(other.handle_, nullptr), other.device_),
          owner_(std::move(other.owner_)) {}
    /// Destroys this stream, and leaves `other` with no handle.
    stream& operator=(stream&& other) noexcept {
        owner_ = std::move(other.owner_);
        handle_ = std::exchange(other.handle_, nullptr);
        device_ = other.device_;
        return *this;
    }

    /// Takes over a stream of the current device. @throws error if there is no GPU.
    static stream adopt(native_stream handle) { return {handle, current_device()}; }

    /// Gives up the handle without destroying it.
    [[nodiscard]] native_stream release() noexcept {
        handle_ = nullptr;
        return owner_.release();
    }

private:
    friend class sm_partition;

    stream(native_stream handle, int device) noexcept
        : stream_ref(handle, device), owner_(handle) {}

    detail::owned<native_stream, detail::api::destroy_stream> owner_;
};

} // namespace SLUICE_NAMESPACE
