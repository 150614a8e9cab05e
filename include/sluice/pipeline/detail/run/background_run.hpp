#pragma once

#include <sluice/pipeline/detail/entry.hpp>
#include <sluice/pipeline/detail/run/blocking_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// What a run on a thread of its own shares with its handle.
class background_run final : run_control {
public:
    background_run(std::shared_ptr<core> pipeline, run_arguments given)
        : core_(std::move(pipeline)), pass_(core_->enter("run_async")), given_(std::move(given)) {
        const stream_handover::turn on_streams = handover_.take_turn();
        // The user's events may be destroyed, or recorded again, as soon as this returns.
        const stream_ref first = core_->steps.streams[0];
        for (const native_event event : given_.after) first.wait(event_ref(event));
        if (!given_.after.empty())
            given_.after = list<native_event>(1, start_.emplace(first.record()).get());
    }

    bool has_ended() const noexcept { return ended_.load(); }

    void cancel() {
        cancelled.store(true);
        core_->changes->notify();
    }

    run_report wait() {
        await(ended_, "wait");
        if (thrown_) std::rethrow_exception(thrown_);
        return report_;
    }

    event_ref completion() {
        hurried.store(true);
        core_->changes->notify();
        await(issued_, "completion");
        if (!end_) std::rethrow_exception(thrown_);
        return *end_;
    }

    bool is_in_callback() const noexcept { return served_pipeline() == core_.get(); }

    void serve() {
        try {
            core_->adopt_thread();
            handover_.take_turn();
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

private:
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
            if (is_in_callback())
                refuse_as(error_kind::busy, operation,
                          "a run cannot be waited for from one of its own callbacks");
            phases_.wait(seen);
        }
    }

    std::shared_ptr<core> core_;
    run_gate::pass pass_;
    run_arguments given_;
    stream_handover handover_{core_->steps.streams};
    std::optional<event> start_;
    std::optional<event> end_;
    run_report report_;
    std::exception_ptr thrown_;
    std::atomic<bool> issued_{false};
    std::atomic<bool> ended_{false};
    event_count phases_;
};

class background_handle final : public run_handle {
public:
    background_handle(std::shared_ptr<core> pipeline, run_arguments given)
        : run_(std::make_shared<background_run>(std::move(pipeline), std::move(given))),
          thread_(start_thread(callback<void()>([run = run_] { run->serve(); }))) {
        if (!thread_.joinable())
            refuse_as(error_kind::out_of_memory, "run_async",
                      "the system refuses a thread; raise its limit on threads");
    }

    /// A callback of the run cannot wait for it. The run's thread then frees it.
    ~background_handle() override {
        if (run_->is_in_callback()) thread_.detach();
    }

    run_report wait() override { return run_->wait(); }
    bool has_ended() const noexcept override { return run_->has_ended(); }
    void cancel() override { run_->cancel(); }
    event_ref completion() override { return run_->completion(); }

private:
    std::shared_ptr<background_run> run_;
    std::jthread thread_; // Joined before anything else is destroyed.
};

} // namespace SLUICE_NAMESPACE::detail
