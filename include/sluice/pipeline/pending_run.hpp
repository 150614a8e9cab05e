#pragma once

#include <sluice/pipeline/background_run.hpp>

namespace sluice::inline SLUICE_ABI {

/// A run under way, from `run_async`. Destroying it waits for the run, and drops any error.
class [[nodiscard]] pending_run {
public:
    explicit pending_run(detail::box<detail::background_run> run) noexcept : run_(std::move(run)) {}
    pending_run(pending_run&&) noexcept = default;
    pending_run& operator=(pending_run&&) noexcept = default;
    ~pending_run() {
        if (run_ && run_->forked()) run_.release();
    }

    /// Blocks until the run is over. @throws error as `run` does.
    run_report wait() { return get().wait(); }

    /// Whether `wait` would return, or throw, at once.
    bool ready() const { return get().has_ended(); }

    /// Starts no more chunks. Those in flight are finished, and `wait` says how far the run came.
    void cancel() { get().cancel(); }

    /// An event for streams to wait for, passed when the outputs are complete and valid while this
    /// object lives. It blocks until the last step is enqueued, which with host steps or a state
    /// to copy out is about the end of the run. @throws error if the run failed before that.
    event_ref completion() { return get().completion(); }

private:
    detail::background_run& get() const {
        if (!run_) detail::refuse("pending_run", "this object has been moved from");
        return *run_;
    }

    detail::box<detail::background_run> run_;
};

} // namespace sluice::inline SLUICE_ABI
