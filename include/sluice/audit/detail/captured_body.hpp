#pragma once

#include <sluice/detail/backend/inspection.hpp>
#include <sluice/detail/support/callback.hpp>
#include <sluice/engine/failure.hpp>
#include <sluice/resource/stream.hpp>

namespace SLUICE_NAMESPACE::detail {

/// What one call of a body enqueues on its stream, captured and not yet run.
class captured_body {
public:
    enum outcome {
        captured,
        not_begun, ///< The stream cannot be captured, and the body was not called.
        refused,   ///< The body did something that a capture forbids, or threw.
        unjoined,  ///< It left work on a stream that its own does not wait for.
    };

    captured_body(stream_ref on, callback_ref<void()> body) : on_(on) {
        if (const status begun = api::begin_capture(on); begun != status_code::success) {
            if (begun != status_code::illegal_in_capture) require(begun, "beginning a capture");
            return;
        }
        const bool was_in_capture = std::exchange(api::is_in_own_capture, true);
        bool has_failed = true;
        try {
            body();
            has_failed = api::take_last_error() != status_code::success;
        } catch (...) { // A failure that the capture did not cause comes again in the next call.
            if (thread_is_exiting()) {
                end(was_in_capture);
                throw;
            }
        }
        const status ended = end(was_in_capture);
        result = ended == status_code::capture_unjoined        ? unjoined
                 : has_failed || ended != status_code::success ? refused
                                                               : captured;
        if (result != captured) work = {};
    }

    /// Whether `launch` does what a call of the body would. A copy from pageable memory takes its
    /// bytes during the call, and they may be gone by now.
    bool can_launch() const noexcept {
        return result == captured && !work.reads_pageable && !work.writes_pageable;
    }

    /// Runs it, and waits for that.
    void launch() const {
        require(api::launch_graph(graph_.get(), on_), "launching a graph");
        on_.sync();
    }

    outcome result = not_begun;
    captured_work work;

private:
    status end(bool was_in_capture) {
        api::is_in_own_capture = was_in_capture;
        const api::cleanup_scope cleanup;
        api::graph_handle handle = nullptr;
        const status ended = api::end_inspected_capture(on_, handle, work);
        graph_ = own<api::destroy_graph>(handle);
        api::take_last_error();
        return ended;
    }

    stream_ref on_;
    owned<api::graph_handle, api::destroy_graph> graph_;
};

} // namespace SLUICE_NAMESPACE::detail
