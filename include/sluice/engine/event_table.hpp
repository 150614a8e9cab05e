#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/engine/step_graph.hpp>
#include <sluice/resource/event.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail {

/// For each step, a ring of events that successive passes record. It only grows.
class event_table {
public:
    /// Gives `count` events on each of `devices` to each device step that is waited for, and
    /// `with_last` to those that end a pass.
    void provide(const step_graph& graph, int count, const list<int>& devices, bool with_last) {
        devices_ = devices.size();
        rings_.resize(std::max(rings_.size(), graph.nodes.size()));
        for (int step = 0; step < graph.nodes.size(); ++step) {
            const step_graph::node& node = graph.nodes[step];
            if (node.on_host || !(node.is_awaited || (node.is_last && with_last))) continue;
            list<owned_event>& ring = rings_[step];
            while (ring.size() < count * devices_)
                ring.push_back(make_event(devices[ring.size() % devices_]));
        }
    }

    /// Slots are dealt to the devices in turn.
    native_event at(int step, int place, int slot) const noexcept {
        return rings_[step][place * devices_ + slot % devices_].get();
    }

private:
    list<list<owned_event>> rings_;
    int devices_ = 1;
};

} // namespace SLUICE_NAMESPACE::detail
