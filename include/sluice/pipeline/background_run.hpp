#pragma once

#include <sluice/pipeline/arguments.hpp>
#include <sluice/pipeline/core.hpp>

#include <exception>

namespace sluice::detail::inline SLUICE_ABI {

/// A run on a thread of its own.
class background_run final : public run_control {
public:
    background_run(core_ptr pipeline, run_arguments given, attachments owned)
        : core_(std::move(pipeline)), pass_(core_->gate.enter("run_async", "pipeline")),
          given_(std::move(given)), owned_(std::move(owned)) {
        // The user's events may be destroyed, or recorded again, as soon as this returns.
        const stream_ref first = core_->state.streams[0];
        for (const native_event event : given_.after) first.wait(event_ref(event));
        if (!given_.after.empty()) {
            start_ = owned_event(first.record().release());
            given_.after.resize(1);
            given_.after[0] = start_.get();
        }
        if (!thread_.start(&background_run::serve, this))
            refuse("run_async", "the system refuses a thread; raise its limit on threads");
    }

    bool has_ended() const noexcept { return phase_.load() == ended; }
    bool forked() const { return core_->gate.forked(); }

    void cancel() {
        cancelled.store(true);
        core_->steps.pool().finished().ring();
    }

    run_report wait() {
        await(ended, "wait");
        if (thrown_) std::rethrow_exception(thrown_);
        return report_;
    }

    event_ref completion() {
        hurried.store(true);
        core_->steps.pool().finished().ring();
        await(issued, "completion");
        if (end_.get() == nullptr) std::rethrow_exception(thrown_);
        return event_ref(end_.get());
    }

private:
    enum : std::uint32_t { running, issued, ended };

    static void* serve(void* argument) {
        auto& self = *static_cast<background_run*>(argument);
        self.core_->steps.pool().enlist();
        try {
            const device_guard guard(self.core_->state.print.devices[0]);
            self.report_ = self.core_->run(self.given_, &self);
        } catch (...) {
            self.thrown_ = std::current_exception();
        }
        self.pass_.reset();
        self.enter(ended);
        return nullptr;
    }

    void all_issued(const lane_streams& streams) override {
        for (int i = 1; i < streams.size(); ++i) streams[0].wait(streams[i].record());
        end_ = owned_event(streams[0].record().release());
        enter(issued);
    }

    void enter(std::uint32_t phase) noexcept {
        phase_.store(phase);
        futex_wake(phase_);
    }

    void await(std::uint32_t phase, const char* operation) const {
        for (std::uint32_t seen = 0; (seen = phase_.load()) < phase; futex_wait(phase_, seen)) {
            if (forked())
                refuse(operation, "the run belongs to the process that this one forked from");
            if (core_->steps.pool().owns_this_thread())
                refuse(operation, "a run cannot be waited for from one of its own callbacks");
        }
    }

    core_ptr core_;
    run_gate::pass pass_;
    run_arguments given_;
    attachments owned_;
    owned_event start_;
    owned_event end_;
    run_report report_;
    std::exception_ptr thrown_;
    futex_word phase_{running};
    thread thread_; // Joined before anything else is destroyed.
};

} // namespace sluice::detail::inline SLUICE_ABI
