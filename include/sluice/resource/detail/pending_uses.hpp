#pragma once

#include <sluice/detail/os/process.hpp>
#include <sluice/detail/support/list.hpp>
#include <sluice/resource/stream.hpp>

#include <mutex>

namespace SLUICE_NAMESPACE::detail {

/// The latest use of an owner's memory on each stream, which the owner outlives.
class pending_uses {
public:
    pending_uses() = default;
    pending_uses(pending_uses&& other) noexcept : uses_(std::move(other.uses_)) {}
    pending_uses& operator=(pending_uses&& other) noexcept {
        wait();
        uses_ = std::move(other.uses_);
        return *this;
    }
    ~pending_uses() { wait(); }

    /// Notes all work on `on` so far. If that fails, it waits for the work before it throws.
    void note(stream_ref on, call_site where) {
        bool capturing = false;
        try {
            require(api::is_capturing(on, capturing), "tracking a buffer", where);
            if (capturing) return; // A graph may be launched at any later time.
            const std::scoped_lock lock(mutex_);
            require(api::record_event(event_for(on, where), on), "tracking a buffer", where);
        } catch (...) {
            const api::cleanup_scope cleanup;
            api::sync_stream(on);
            throw;
        }
    }

    /// Blocks until the uses are over, and forgets them.
    void wait() noexcept {
        for (const use& each : uses_) {
            if (each.after.forked()) break;
            const api::cleanup_scope cleanup;
            api::sync_event(each.after.get());
        }
        uses_.clear();
    }

    /// Has a stream wait for them instead of the host.
    void hand_to(native_stream waiter) noexcept {
        for (const use& each : uses_)
            if (api::wait_event(waiter, each.after.get()) != status_code::success)
                api::sync_event(each.after.get());
        uses_.clear();
    }

private:
    struct use {
        unsigned long long stream_id = 0;
        int device = 0;
        owned_event after{};
    };

    native_event event_for(stream_ref on, call_site where) {
        unsigned long long id = 0;
        require(api::stream_id(on, id), "tracking a buffer", where);
        for (const use& each : uses_)
            if (each.stream_id == id) return each.after.get();
        // Short-lived streams take over finished entries, so that the list stays short.
        if (uses_.size() >= 8) {
            const api::cleanup_scope during_any_capture;
            for (use& each : uses_) {
                if (each.device != on.device() || api::query_event(each.after.get()) != 0) continue;
                each.stream_id = id;
                return each.after.get();
            }
        }
        return uses_.push_back({id, on.device(), make_event(on.device(), false, where)})
            .after.get();
    }

    std::mutex mutex_; // Two threads may copy from one const buffer.
    list<use> uses_;
};

/// The base of owners that have a private `note_use`.
struct tracked_owner {};

/// Lets `copy` and `fill` reach an owner's uses, which are no part of its public face.
struct use_tracking {
    template <class Range>
    static void note(const Range& range, stream_ref on, call_site where) {
        if constexpr (std::is_base_of_v<tracked_owner, Range>) range.note_use(on, where);
    }
};

} // namespace SLUICE_NAMESPACE::detail
