#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/resource/stream.hpp>

#include <mutex>

namespace SLUICE_NAMESPACE::detail {

/// The latest use of some memory on each stream. The memory is freed only after them.
class pending_uses {
public:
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

    /// Makes `waiter` wait for the uses, or the host if there is no such stream.
    void wait(const native_stream* waiter = nullptr) const noexcept {
        for (const use& each : uses_)
            if (waiter == nullptr || api::wait_event(*waiter, each.after.get()) != 0)
                api::sync_event(each.after.get());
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

} // namespace SLUICE_NAMESPACE::detail
