#pragma once

#include <sluice/exec/failure.hpp>
#include <sluice/exec/stream_deal.hpp>
#include <sluice/resource/stream.hpp>
#include <sluice/support/box.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// A `stream_ref` that can be absent.
struct maybe_stream {
    native_stream handle = nullptr;
    int device = none;

    bool given() const noexcept { return device != none; }
    stream_ref ref() const noexcept { return {handle, device}; }
};

/// The streams of all lanes on all devices. Slots are dealt to the devices in turn.
class lane_streams {
public:
    /// `lent` are used instead of new streams; a lane with a stream in `fixed` keeps to that one.
    void assign(stream_deal deal, const list<int>& devices, const list<maybe_stream>& lent,
                const list<maybe_stream>& fixed) {
        all_.clear();
        fixed_.clear();
        deal_ = std::move(deal);
        devices_ = devices.size();
        owned_.resize(greater(owned_.size(), devices_ * deal_.streams()));
        for (int i = 0; i < devices_ * deal_.streams(); ++i) {
            if (!lent.empty())
                add(lent[i].ref());
            else
                add(own_stream(i, devices[i / deal_.streams()]));
        }
        for (const maybe_stream& each : fixed)
            fixed_.push_back(each.given() ? add(each.ref()) : none);
    }

    int size() const noexcept { return all_.size(); }
    int per_device() const noexcept { return deal_.streams(); }
    stream_ref operator[](int index) const noexcept { return *all_[index]; }
    stream_ref first_of_device(int position) const noexcept {
        return *all_[position * deal_.streams()];
    }

    int index_of(int lane, int slot) const noexcept {
        if (lane < fixed_.size() && fixed_[lane] != none) return fixed_[lane];
        return slot % devices_ * deal_.streams() + deal_.stream_of(lane, slot / devices_);
    }

    list<stream_ref*> all() const {
        list<stream_ref*> streams;
        for (const box<stream_ref>& each : all_) streams.push_back(each.get());
        return streams;
    }

    /// Waits for every stream, and returns the first failure.
    status drain_all() const noexcept {
        status first = status_code::success;
        for (const box<stream_ref>& each : all_) {
            const status result = drain(*each);
            if (first == status_code::success) first = result;
        }
        return first;
    }

private:
    struct own {
        box<stream> made{};
        int priority = 0;
    };

    int add(stream_ref added) {
        all_.push_back(box<stream_ref>(new stream_ref(added)));
        return all_.size() - 1;
    }

    stream_ref own_stream(int index, int device) {
        own& kept = owned_[index];
        const int level = deal_.priority_of(index % deal_.streams());
        if (!kept.made || kept.made->device() != device || kept.priority != level) {
            const device_guard guard(device);
            kept = {box<stream>(new stream(priority{level})), level};
        }
        return *kept.made;
    }

    stream_deal deal_;
    int devices_ = 1;
    list<own> owned_;
    list<box<stream_ref>> all_;
    list<int> fixed_;
};

} // namespace sluice::detail::inline SLUICE_ABI
