#pragma once

#include <sluice/pipeline/arguments.hpp>
#include <sluice/pipeline/assembler.hpp>
#include <sluice/pipeline/core.hpp>

#include <cstring>
#include <exception>

namespace sluice::detail::inline SLUICE_ABI {

/// A run whose user fills and drains the slots. It has no thread of its own, which would add two
/// wake-ups to each result: whoever calls it drives the run.
class live_run {
public:
    live_run(core_ptr pipeline, run_arguments given, attachments owned)
        : core_(std::move(pipeline)), pass_(core_->gate.enter("start_feed", "pipeline")),
          given_(std::move(given)), owned_(std::move(owned)), steps_(core_->steps) {
        core_->prepare(given_);
        const routed_plan& routed = *core_->state.routed;
        for (const tag_binding& bound : core_->state.shape.tags)
            if (bound.in.way == path::sequential)
                refuse("start_feed", "a feed's other inputs must be ranges, not sources");
        for (int step = 0; step < routed.steps.size(); ++step)
            if (routed.steps[step].by_caller) (step == routed.read_step ? fill_ : drain_) = step;
        input_ = assembler(core_->state, routed.steps[fill_].subject);
        try {
            steps_.begin(given_, false);
        } catch (...) {
            core_->fail();
        }
    }
    live_run(const live_run&) = delete;
    live_run& operator=(const live_run&) = delete;
    ~live_run() {
        if (!over_) core_->gate.note_result(steps_.abandon());
    }

    bool forked() const { return core_->gate.forked(); }

    /// Returns how many bytes it took: all of them if it may `block`.
    std::size_t push(const char* from, std::size_t bytes, bool block) {
        std::size_t taken = 0;
        repeat(block, [&] {
            if (input_.has_ended()) refuse("push", "the feed is closed");
            guarded([&] { taken += accept(from + taken, bytes - taken); });
            if (taken != bytes && block && consuming_ &&
                pthread_equal(consumer_, pthread_self()) != 0)
                refuse("push", "the feed is full, and cannot empty while `take` waits for this "
                               "call; use try_push");
            return taken == bytes;
        });
        return taken;
    }

    void flush(bool for_good) {
        repeat(false, [&] {
            if (for_good) {
                input_.end();
                news_ = true; // For a `push` that waits for room.
            }
            guarded([&] {
                if (is_open_ && !input_.has_ended()) submit();
                pump();
            });
            return true;
        });
    }

    /// Calls `consume(data, bytes)` with the next chunk's output. False if there is none now, or,
    /// if it may `block`, ever.
    template <class Consume>
    bool take(Consume&& consume, bool block) {
        bool found = false;
        extent chunk;
        repeat(block, [&] {
            if (consuming_) refuse("take", "another call of take has not returned yet");
            guarded([&] {
                pump();
                found = !over_ && steps_.can_start(drain_);
            });
            if (!found) return over_;
            chunk = steps_.next_chunk(drain_);
            consuming_ = true;
            consumer_ = pthread_self();
            return true;
        });
        if (!found) return false;

        // Without the lock, so that the consumer may push, and a producer go on.
        const run_state& state = core_->state;
        const int tag = state.routed->steps[drain_].subject;
        const double start = now();
        try {
            consume(state.payload(tag, part::host, chunk), state.payload_bytes(tag, chunk));
        } catch (...) {
            const locked lock(mutex_);
            consuming_ = false; // The result stays, for the next call.
            throw;
        }
        repeat(false, [&] {
            consuming_ = false;
            guarded([&] {
                steps_.done_by_caller(drain_, chunk, start);
                news_ = true;
                pump();
            });
            return true;
        });
        return true;
    }

private:
    /// Calls `attempt` under the lock, and if it may `block`, until it returns true.
    template <class Attempt>
    void repeat(bool block, Attempt attempt) {
        if (forked()) refuse("feed", "the feed belongs to the process that this one forked from");
        doorbell& bell = steps_.pool().finished();
        for (patience idle;;) {
            const std::uint32_t seen = bell.rings();
            bool awaits_device = false;
            {
                const locked lock(mutex_);
                if (thrown_) std::rethrow_exception(thrown_);
                const bool done = attempt();
                if (std::exchange(news_, false)) bell.ring();
                if (done || !block) return;
                awaits_device = steps_.awaits_device();
            }
            idle.wait(bell, seen, awaits_device);
        }
    }

    /// A failure in `action` ends the feed: this call and all later ones throw it.
    template <class Action>
    void guarded(Action action) {
        if (over_) return;
        try {
            try {
                action();
            } catch (...) {
                over_ = true;
                core_->fail();
            }
        } catch (...) {
            thrown_ = std::current_exception();
            if (!consuming_) pass_.reset(); // Else a consumer still reads a slot.
            steps_.pool().finished().ring();
            throw;
        }
    }

    bool open_slot() {
        if (!is_open_ && steps_.can_start(fill_)) {
            input_.open(steps_.next_chunk(fill_).slot);
            is_open_ = true;
        }
        return is_open_;
    }

    std::size_t accept(const char* from, std::size_t bytes) {
        pump();
        std::size_t taken = 0;
        while (taken < bytes && open_slot()) {
            const std::size_t count = lesser(bytes - taken, input_.free_bytes());
            if (count == 0)
                refuse_long_record(input_.spec(), steps_.next_chunk(fill_).offset,
                                   core_->state.capacity());
            std::memcpy(input_.free_space(), from + taken, count);
            input_.add(count);
            taken += count;
            if (input_.free_bytes() == 0 && submit()) pump();
        }
        return taken;
    }

    /// Sends the open slot on its way, if it has anything to send or the feed has ended.
    bool submit() {
        extent chunk = steps_.next_chunk(fill_);
        chunk.items = input_.ready_items();
        if (chunk.items == 0 && !input_.has_ended()) return false;
        if (chunk.items == 0 && !input_.takes_the_rest(0))
            refuse_long_record(input_.spec(), chunk.offset, core_->state.capacity());
        input_.close(chunk);
        is_open_ = false;
        news_ = true;
        steps_.done_by_caller(fill_, chunk, now());
        return true;
    }

    void pump() {
        while (steps_.advance() || steps_.pool().help() ||
               (input_.has_ended() && open_slot() && submit()))
            news_ = true;
        if (!steps_.all_issued()) return;
        core_->finish();
        over_ = news_ = true;
        pass_.reset();
    }

    core_ptr core_;
    run_gate::pass pass_;
    run_arguments given_;
    attachments owned_;
    driver& steps_;
    mutex mutex_;
    assembler input_;
    std::exception_ptr thrown_;
    pthread_t consumer_{};
    int fill_ = none;
    int drain_ = none;
    bool is_open_ = false;
    bool consuming_ = false;
    bool over_ = false;
    bool news_ = false; ///< Something has changed that another thread may be waiting for.
};

} // namespace sluice::detail::inline SLUICE_ABI
