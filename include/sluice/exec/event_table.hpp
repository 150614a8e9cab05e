#pragma once

#include <sluice/resource/event.hpp>
#include <sluice/support/list.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// For each step, a ring of events that successive chunks record. It only grows.
class event_table {
public:
    /// Gives `step` at least `count` events on each of `devices`.
    void provide(int step, int count, const list<int>& devices) {
        devices_ = devices.size();
        if (rings_.size() <= step) rings_.resize(step + 1);
        list<owned_event>& ring = rings_[step];
        while (ring.size() < count * devices_)
            ring.push_back(make_event(devices[ring.size() % devices_]));
    }

    native_event at(int step, int place, int device_position) const noexcept {
        return rings_[step][place * devices_ + device_position].get();
    }

private:
    list<list<owned_event>> rings_;
    int devices_ = 1;
};

} // namespace sluice::detail::inline SLUICE_ABI
