#pragma once

#include <sluice/exec/arena.hpp>
#include <sluice/loop/schedule.hpp>
#include <sluice/resource/graph.hpp>
#include <sluice/support/box.hpp>

#include <cstddef>

namespace sluice::detail::inline SLUICE_ABI {

/// The bytes of a slot's buffers, or those of them that one pass uses.
struct loop_bytes {
    std::size_t input = 0;
    std::size_t mask = 0;
    std::size_t output = 0;
};

struct loop_layout {
    loop_bytes slot{};
    std::size_t feedback_bytes = 0;
    int feedback_copies = 1; ///< Passes take them in turn.
};

/// All that a loop holds of the device: streams, and each slot's buffers, events and graphs.
class loop_ring {
public:
    /// On the current device.
    loop_ring(const plan& schedule, const loop_layout& layout, int depth, bool guarded)
        : pinned_(memory_kind::pinned, guarded), device_(memory_kind::device, guarded),
          slots_(depth) {
        const std::size_t bytes[] = {layout.slot.input, layout.slot.mask, layout.slot.output};
        for (slot& each : slots_) {
            for (int buffer = 0; buffer < loop_buffer::per_slot_count; ++buffer)
                each.regions[buffer] =
                    (is_pinned(buffer) ? pinned_ : device_).place(bytes[buffer % 3], buffer);
            for (const step& work : schedule.steps)
                each.events.push_back(work.on_host ? owned_event() : make_event(device()));
            each.graphs.resize(schedule.steps.size());
        }
        for (int copy = 0; copy < layout.feedback_copies; ++copy)
            feedback_.push_back(device_.place(layout.feedback_bytes, loop_buffer::feedback));
        pinned_.reserve(compute());
        device_.reserve(compute());
    }

    int device() const noexcept { return compute().device(); }
    stream_ref lane(int index) const noexcept { return streams_[index]; }
    stream_ref compute() const noexcept { return lane(loop_lane::compute); }

    list<stream_ref*> streams() {
        list<stream_ref*> all;
        for (stream& each : streams_) all.push_back(&each);
        return all;
    }

    char* at(int slot, int buffer) const noexcept {
        return arena_of(buffer).at(slots_[slot].regions[buffer]);
    }
    std::size_t size_of(int buffer) const noexcept {
        return arena_of(buffer).size_of(slots_[0].regions[buffer]);
    }

    /// The copy of the feedback that holds the result of so many passes.
    char* feedback_after(std::size_t passes) const noexcept {
        const std::size_t copy = passes % static_cast<std::size_t>(feedback_.size());
        return device_.at(feedback_[static_cast<int>(copy)]);
    }

    /// Spoils the copy that a pass is to write, unless the feedback is updated in place.
    void poison_feedback_of(std::size_t pass) const {
        if (feedback_.size() == 1) return;
        set_bytes(compute(), feedback_after(pass + 1), poison_byte, device_.size_of(feedback_[0]));
    }

    native_event event_of(int slot, int step) const noexcept {
        return slots_[slot].events[step].get();
    }

    /// Empty until it is captured.
    box<graph>& graph_of(int slot, int step, int variant) {
        list<box<graph>>& variants = slots_[slot].graphs[step];
        if (variant >= variants.size()) variants.resize(variant + 1);
        return variants[variant];
    }

    void arm_guards() const {
        pinned_.arm_guards(compute());
        device_.arm_guards(compute());
    }

    /// A buffer whose guards were overwritten, or `none`.
    int overrun_buffer() const {
        const int buffer = pinned_.overrun_owner(compute());
        return buffer != none ? buffer : device_.overrun_owner(compute());
    }

    /// Waits for every stream, and returns the first failure.
    status drain_all() const noexcept {
        status first = status_code::success;
        for (const stream& each : streams_)
            if (const status result = drain(each); first == status_code::success) first = result;
        return first;
    }

private:
    struct slot {
        int regions[loop_buffer::per_slot_count] = {};
        list<owned_event> events{};      ///< By step.
        list<list<box<graph>>> graphs{}; ///< By step, then variant.
    };

    static bool is_pinned(int buffer) noexcept { return buffer < loop_buffer::input; }
    const arena& arena_of(int buffer) const noexcept {
        return is_pinned(buffer) ? pinned_ : device_;
    }

    stream streams_[loop_lane::host];
    arena pinned_;
    arena device_;
    list<slot> slots_;
    list<int> feedback_;
};

} // namespace sluice::detail::inline SLUICE_ABI
