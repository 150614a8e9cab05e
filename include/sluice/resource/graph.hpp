#pragma once

#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE {

/// Owns work that was captured once and can be launched many times. Its launches run in series.
/// One thread at a time may use it.
class graph {
public:
    /// Captures what `enqueue()` puts on `on`, and on streams that fork from it and rejoin it.
    /// None of it runs. The memory that it uses is yours to keep alive.
    /// @throws error if a call was illegal in a capture, or what `enqueue` throws. Either way the
    /// capture is ended and the streams stay usable.
    template <class Enqueue>
        requires std::is_invocable_v<Enqueue&>
    static graph capture(stream_ref on, Enqueue&& enqueue, call_site where = call_site::current()) {
        const device_guard guard(on.device(), where);
        detail::require(detail::api::begin_capture(on), "beginning a capture", where);
        const bool was_in_capture = std::exchange(detail::api::is_in_own_capture, true);
        try {
            enqueue();
        } catch (...) {
            detail::api::is_in_own_capture = was_in_capture;
            const detail::api::cleanup_scope cleanup;
            detail::api::end_capture(on, nullptr);
            throw;
        }
        detail::api::is_in_own_capture = was_in_capture;
        detail::api::graph_handle handle = nullptr;
        detail::require(detail::api::end_capture(on, &handle), "capturing a graph", where);
        return graph(handle);
    }

    /// Enqueues the captured work on `on`. @throws error if the launch fails.
    void launch(stream_ref on, call_site where = call_site::current()) const {
        const device_guard guard(on.device(), where);
        detail::require(detail::api::launch_graph(get(), on), "launching a graph", where);
    }

    /// The handle, which stays this object's: a `cudaGraphExec_t` on the CUDA back end.
    detail::api::graph_handle get() const noexcept { return handle_.get(); }

private:
    explicit graph(detail::api::graph_handle handle) noexcept
        : handle_(detail::own<detail::api::destroy_graph>(handle)) {}

    detail::owned<detail::api::graph_handle, detail::api::destroy_graph> handle_;
};

} // namespace SLUICE_NAMESPACE
