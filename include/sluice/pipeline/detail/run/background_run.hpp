#pragma once

#include <sluice/pipeline/detail/entry.hpp>
#include <sluice/pipeline/detail/run/blocking_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A run on a thread of its own.
class background_run final : public run_handle, run_control {
public:
    background_run(std::shared_ptr<core> pipeline, run_arguments given)
        : core_(std::move(pipeline)), pass_(core_->enter("run_async")), given_(std::move(given)) {
        // The user's events may be destroyed, or recorded again, as soon as this returns.
        const stream_ref first = core_->steps.streams[0];
        for (const native_event event : given_.after) first.wait(event_ref(event));
        if (!given_.after.empty())
            given_.after = list<native_event>(1, start_.emplace(first.record()).get());
        thread_ = start_thread(callback<void()>([this] { serve(); }));
        if (!thread_.joinable())
            refuse_as(error_kind::out_of_memory, "run_async",
                      "the system refuses a thread; raise its limit on threads");
    }

    bool has_ended() const noexcept override { return ended_.load(); }

    void cancel() override {
        cancelled.store(true);
        core_->changes->notify();
    }

    run_report wait() override {
        await(ended_, "wait");
        if (thrown_) std::rethrow_exception(thrown_);
        return report_;
    }

    event_ref completion() override {
        hurried.store(true);
        core_->changes->notify();
        await(issued_, "completion");
        if (!end_) std::rethrow_exception(thrown_);
        return *end_;
    }

private:
    void serve() {
        try {
            core_->adopt_thread();
            report_ = run_to_end(*core_, given_, this);
        } catch (...) {
            thrown_ = current_cause();
            if (thread_is_exiting()) {
                end();
                throw;
            }
        }
        end();
    }

    void end() noexcept {
        pass_.reset();
        issued_.store(true);
        ended_.store(true);
        phases_.notify();
    }

    void all_issued() override {
        core_->steps.streams.join();
        end_ = core_->steps.streams[0].record();
        issued_.store(true);
        phases_.notify();
    }

    void await(const std::atomic<bool>& phase, const char* operation) {
        for (std::uint32_t seen = phases_.epoch(); !phase.load(); seen = phases_.epoch()) {
            if (core_->steps.gate.forked())
                refuse(operation, "the run belongs to the process that this one forked from");
            if (served_pipeline() == core_.get())
                refuse_as(error_kind::busy, operation,
                          "a run cannot be waited for from one of its own callbacks");
            phases_.wait(seen);
        }
    }

    std::shared_ptr<core> core_;
    run_gate::pass pass_;
    run_arguments given_;
    std::optional<event> start_;
    std::optional<event> end_;
    run_report report_;
    std::exception_ptr thrown_;
    std::atomic<bool> issued_{false};
    std::atomic<bool> ended_{false};
    event_count phases_;
    std::jthread thread_; // Joined before anything else is destroyed.
};

} // namespace SLUICE_NAMESPACE::detail
