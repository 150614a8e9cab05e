#pragma once

#include <sluice/engine/arena.hpp>
#include <sluice/loop/detail/schedule.hpp>

#include <span>

namespace SLUICE_NAMESPACE::detail {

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

/// The memory of a loop's slots, and of its feedback.
class loop_ring {
public:
    /// On the device of `compute`, the stream of the loop's kernels.
    loop_ring(stream_ref compute, const loop_layout& layout, int depth, bool guarded)
        : compute_(compute), pinned_(memory_kind::pinned, guarded),
          device_(memory_kind::device, guarded),
          regions_(depth, list<int>(std::size(loop_buffers))) {
        using namespace loop_buffer;
        for (list<int>& slot : regions_) {
            for (const auto& [buffer, bytes] :
                 {std::pair(pinned_input, layout.slot.input), std::pair(input, layout.slot.input),
                  std::pair(pinned_mask, layout.slot.mask), std::pair(mask, layout.slot.mask),
                  std::pair(pinned_output, layout.slot.output),
                  std::pair(output, layout.slot.output)})
                slot[buffer] = (is_pinned(buffer) ? pinned_ : device_).place(bytes, buffer);
        }
        for (int copy = 0; copy < layout.feedback_copies; ++copy)
            feedback_.push_back(device_.place(layout.feedback_bytes, feedback));
        pinned_.reserve(compute);
        device_.reserve(compute);
    }

    stream_ref compute() const noexcept { return compute_; }

    char* at(int slot, int buffer) const noexcept {
        return arena_of(buffer).at(regions_[slot][buffer]);
    }
    std::size_t size_of(int buffer) const noexcept {
        return arena_of(buffer).size_of(regions_[0][buffer]);
    }

    /// The copy of the feedback that holds the result of so many passes.
    char* feedback_after(std::size_t passes) const noexcept {
        const std::size_t copy = passes % static_cast<std::size_t>(feedback_.size());
        return device_.at(feedback_[static_cast<int>(copy)]);
    }

    /// The copy that a pass overwrites; nothing if the feedback is updated in place.
    std::span<char> feedback_written_by(std::size_t pass) const noexcept {
        return {feedback_after(pass + 1),
                feedback_.size() == 1 ? 0 : device_.size_of(feedback_[0])};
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

private:
    static bool is_pinned(int buffer) noexcept {
        return buffer == loop_buffer::pinned_input || buffer == loop_buffer::pinned_mask ||
               buffer == loop_buffer::pinned_output;
    }

    const arena& arena_of(int buffer) const noexcept {
        return is_pinned(buffer) ? pinned_ : device_;
    }

    stream_ref compute_;
    arena pinned_;
    arena device_;
    list<list<int>> regions_; ///< By slot, then buffer.
    list<int> feedback_;
};

} // namespace SLUICE_NAMESPACE::detail
