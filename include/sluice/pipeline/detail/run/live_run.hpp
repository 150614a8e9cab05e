#pragma once

#include <sluice/pipeline/detail/entry.hpp>
#include <sluice/pipeline/detail/run/pipeline_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A run whose user fills and empties the slots. It has no thread of its own, which would add two
/// wake-ups to each result: whoever calls it drives the run.
class live_run final : public feed_handle {
public:
    live_run(std::shared_ptr<core> pipeline, run_arguments given)
        : core_(std::move(pipeline)), pass_(core_->enter("start_feed")), given_(std::move(given)),
          run_(std::in_place, *core_, given_, false) {
        const prepared_run& prepared = run_->prepared();
        for (const tag_binding& bound : prepared.bindings.tags)
            if (bound.in.way == path::sequential)
                refuse("start_feed", "a feed's other inputs must be ranges, not sources");
        fill_ = prepared.routed.read_step;
        while (drain_ == fill_ || !prepared.routed.steps[drain_].is_fed) ++drain_;
        input_.emplace(prepared, run_->chunks(), prepared.routed.steps[fill_].subject);
        guarded([&] { run_->begin(given_.after); });
    }

    ~live_run() override {
        if (!over_) run_->abandon();
    }

    std::size_t push(std::span<const char> bytes, bool block) override {
        std::size_t taken = 0;
        repeat(block, [&] {
            if (input_->has_ended()) refuse("push", "the feed is closed");
            guarded([&] { taken += accept(bytes.subspan(taken)); });
            if (taken != bytes.size() && block && consumer_ == std::this_thread::get_id())
                refuse_as(error_kind::busy, "push",
                          "the feed is full, and cannot empty while `take` waits for this call; "
                          "use try_push");
            return taken == bytes.size();
        });
        return taken;
    }

    void flush(bool for_good) override {
        repeat(false, [&] {
            if (for_good) input_->end();
            changed_ = changed_ || for_good; // For a `push` that waits for room.
            guarded([&] {
                if (is_open_ && !input_->has_ended()) submit();
                advance();
            });
            return true;
        });
    }

    bool take(callback_ref<void(std::span<const char>)> consume, bool block) override {
        bool found = false;
        chunk_extent chunk;
        repeat(block, [&] {
            if (consumer_)
                refuse_as(error_kind::busy, "take", "another call of take has not returned yet");
            guarded([&] {
                advance();
                found = !over_ && run_->can_start(drain_);
            });
            if (!found) return over_;
            chunk = run_->next_chunk(drain_);
            consumer_ = std::this_thread::get_id();
            return true;
        });
        if (!found) return false;

        // Without the lock, so that the consumer may push, and a producer go on.
        const int tag = run_->prepared().routed.steps[drain_].subject;
        const double start = now();
        try {
            consume({run_->prepared().payload(tag, part::host, chunk.slot),
                     run_->chunks().payload_bytes(tag, chunk)});
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            consumer_.reset(); // The result stays, for the next call.
            throw;
        }
        repeat(false, [&] {
            consumer_.reset();
            guarded([&] {
                run_->done_by_user(drain_, chunk, start);
                changed_ = true;
                advance();
            });
            return true;
        });
        return true;
    }

private:
    /// Calls `attempt` under the lock, and if it may `block`, until it returns true.
    void repeat(bool block, callback_ref<bool()> attempt) {
        if (core_->steps.gate.forked())
            refuse("feed", "the feed belongs to the process that this one forked from");
        event_count& changes = *core_->changes;
        for (backoff idle;;) {
            const std::uint32_t seen = changes.epoch();
            // It is held for microseconds, and sleeping for it costs tens of them.
            std::unique_lock lock(mutex_, std::defer_lock);
            for (int tries = 0; tries < 64 && !lock.try_lock(); ++tries) spin_pause();
            if (!lock) lock.lock();
            if (thrown_) std::rethrow_exception(thrown_);
            const bool done = attempt();
            if (std::exchange(changed_, false)) changes.notify();
            if (done || !block) return;
            const bool polls_device = run_->polls_device();
            lock.unlock();
            idle.wait(changes, seen, polls_device);
        }
    }

    /// A failure in `action` ends the feed: this call and all later ones throw it.
    void guarded(callback_ref<void()> action) {
        if (over_) return;
        try {
            try {
                action();
            } catch (...) {
                run_->fail();
            }
        } catch (...) {
            thrown_ = current_cause();
            end();
            core_->changes->notify();
            throw;
        }
    }

    void end() noexcept {
        over_ = changed_ = true;
        if (consumer_) return; // It still reads a slot.
        run_.reset();
        pass_.reset();
    }

    bool open_slot() {
        if (!is_open_ && run_->can_start(fill_)) {
            input_->open(run_->next_chunk(fill_).slot);
            is_open_ = true;
        }
        return is_open_;
    }

    [[noreturn]] void refuse_record() const {
        refuse_long_record(input_->tag(), run_->next_chunk(fill_).offset,
                           run_->prepared().capacity());
    }

    std::size_t accept(std::span<const char> bytes) {
        advance();
        std::size_t taken = 0;
        while (taken < bytes.size() && open_slot()) {
            const std::size_t count = std::min(bytes.size() - taken, input_->free_bytes());
            if (count == 0) refuse_record();
            std::memcpy(input_->free_space(), &bytes[taken], count);
            input_->add(count);
            taken += count;
            if (input_->free_bytes() == 0 && submit()) advance();
        }
        return taken;
    }

    /// Sends the open slot on its way, if it has anything to send or the feed has ended.
    bool submit() {
        chunk_extent chunk = run_->next_chunk(fill_);
        chunk.items = input_->ready_items();
        if (chunk.items == 0 && !input_->has_ended()) return false;
        if (chunk.items == 0 && !input_->takes_the_rest(0)) refuse_record();
        input_->close(chunk);
        is_open_ = false;
        changed_ = true;
        run_->done_by_user(fill_, chunk, now());
        return true;
    }

    void advance() {
        while (run_->advance() || run_->help() || (input_->has_ended() && open_slot() && submit()))
            changed_ = true;
        if (!run_->all_issued()) return;
        run_->finish();
        end();
    }

    std::shared_ptr<core> core_;
    run_gate::pass pass_;
    run_arguments given_;
    std::optional<pipeline_run> run_; ///< Until it is over.
    std::mutex mutex_;
    std::optional<assembler> input_;
    std::exception_ptr thrown_;
    std::optional<std::thread::id> consumer_; ///< The thread that is inside `take`.
    int fill_ = none;
    int drain_ = 0;
    bool is_open_ = false;
    bool over_ = false;
    bool changed_ = false; ///< Something has changed that another thread may be waiting for.
};

} // namespace SLUICE_NAMESPACE::detail
