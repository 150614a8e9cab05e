#pragma once

#include <sluice/detail/plan/plan.hpp>

#include <cstdint>

namespace SLUICE_NAMESPACE::detail {

/// A square matrix of bits: for each step, a set of steps.
class step_sets {
public:
    constexpr explicit step_sets(int steps) : width_((steps + 63) / 64), words_(width_ * steps) {}

    constexpr bool has(int row, int member) const {
        return ((words_[row * width_ + member / 64] >> (member % 64)) & 1U) != 0;
    }
    constexpr void add(int row, int member) {
        words_[row * width_ + member / 64] |= std::uint64_t{1} << (member % 64);
    }
    constexpr void add_all(int row, const step_sets& source, int source_row) {
        std::uint64_t* const to = &words_[row * width_];
        const std::uint64_t* const from = &source.words_[source_row * width_];
        for (int i = 0; i < width_; ++i) to[i] |= from[i];
    }

private:
    int width_;
    list<std::uint64_t> words_;
};

/// Which steps surely end before which begin, whatever the streams, depth and chunk count.
///
/// It is built a reach at a time, `same_chunk` first, by calling `visit` on each step in order.
class order {
public:
    constexpr explicit order(const plan& schedule)
        : plan_(schedule), predecessors_(lane_predecessors(schedule)),
          within_(schedule.steps.size()), across_(0) {}

    constexpr void begin(reach of) {
        reach_ = of;
        if (of != reach::same_chunk) across_ = step_sets(plan_.steps.size());
    }

    constexpr void visit(int index) {
        // A lane may be spread over streams, so its order reaches the slot's next holder, which
        // has the same stream, but not the next chunk.
        const int before = predecessors_[index];
        add(index, {before, before < index ? reach::same_chunk : reach::last_holder});
        for (const step_wait& wait : plan_.steps[index].waits) add(index, wait);
    }

    constexpr void add(int index, const step_wait& wait) {
        if (wait.of == reach::same_chunk && reach_ != reach::same_chunk) {
            across_.add_all(index, across_, wait.step);
        } else if (wait.of == reach_ || chains_to_last_holder(index, wait)) {
            step_sets& sets = reach_ == reach::same_chunk ? within_ : across_;
            sets.add_all(index, within_, wait.step);
            sets.add(index, wait.step);
        }
    }

    /// Whether `earlier`, of the chunk that the current reach means, ends before `later` begins.
    constexpr bool precedes(int earlier, int later) const {
        return (reach_ == reach::same_chunk ? within_ : across_).has(later, earlier);
    }

private:
    // The last holder is `depth` chunks back. A wait for the previous chunk gets there only if it
    // hands on from chunk to chunk: the waiter must come before the step that it waits for.
    constexpr bool chains_to_last_holder(int index, const step_wait& wait) const {
        return reach_ == reach::last_holder && wait.of == reach::previous_chunk &&
               (wait.step == index || within_.has(wait.step, index));
    }

    const plan& plan_;
    list<int> predecessors_;
    step_sets within_;
    step_sets across_;
    reach reach_ = reach::same_chunk;
};

/// Whether step `earlier` ends before step `later` of the same chunk begins.
constexpr bool ordered_in_chunk(const plan& schedule, int earlier, int later) {
    order known(schedule);
    for (int i = 0; i <= later; ++i) known.visit(i);
    return known.precedes(earlier, later);
}

} // namespace SLUICE_NAMESPACE::detail
