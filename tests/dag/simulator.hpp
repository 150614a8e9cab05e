#pragma once

#include "random_graph.hpp"

#include <algorithm>

namespace dag_support {

struct simulated_run {
    double seconds = 0;
    bool short_of_sms = false; ///< Whether a kernel was ready and its share was not free.
};

/// A device that knows only a plan's lanes and waits. It starts ready steps in random order, when
/// their SMs, the one copy engine or the one host thread are free, and ends some of them early.
class simulator {
public:
    simulator(const sluice::detail::task_graph_spec& spec,
              const sluice::detail::task_layout& layout, int sms, double barrier_seconds)
        : spec_(spec), layout_(layout), sms_(sms), barrier_seconds_(barrier_seconds) {}

    simulated_run run(dice& random, bool finish_early) const {
        const int count = layout_.piece_of.size();
        std::vector<double> ends(count, unstarted);
        std::vector<int> turns(count);
        for (int i = 0; i < count; ++i) turns[i] = i;
        for (int i = count; i > 1; --i) std::swap(turns[i - 1], turns[random.below(i)]);

        simulated_run result;
        for (double time = 0; time != unstarted;) {
            result.seconds = time;
            for (bool started = true; started;) {
                started = false;
                for (const int step : turns) {
                    if (ends[step] != unstarted || !is_ready(step, ends, time)) continue;
                    if (!fits(step, ends, time)) {
                        result.short_of_sms = result.short_of_sms || piece(step).sms != 0;
                        continue;
                    }
                    const bool early = finish_early && random.below(2) == 0;
                    ends[step] = time + seconds(step) * (early ? random.fraction() : 1);
                    started = true;
                }
            }
            double next = unstarted;
            for (const double end : ends)
                if (end > time) next = std::min(next, end);
            time = next;
        }
        if (std::count(ends.begin(), ends.end(), unstarted) != 0) result.seconds = unstarted;
        return result;
    }

private:
    static constexpr double unstarted = 1e300;

    bool is_barrier(int step) const { return layout_.piece_of[step] == sluice::detail::none; }
    const sluice::detail::task_piece& piece(int step) const {
        return layout_.pieces[layout_.piece_of[step]];
    }
    const sluice::detail::task_cost& cost(int step) const {
        return spec_.tasks[piece(step).task].cost;
    }
    int before_on_lane(int step) const {
        const auto& steps = layout_.names.schedule.steps;
        int before = step - 1;
        while (before >= 0 && steps[before].lane != steps[step].lane) --before;
        return before;
    }

    /// From the declared cost, and not from the planner's own figure.
    double seconds(int step) const {
        if (is_barrier(step)) return 0;
        const auto& declared = cost(step);
        const double load = declared.load * static_cast<double>(piece(step).items) /
                            static_cast<double>(declared.items);
        const int before = before_on_lane(step);
        const bool opens_group =
            before < 0 || is_barrier(before) || piece(before).group != piece(step).group;
        return std::max(declared.least, declared.scalable ? load / piece(step).sms : load) +
               (opens_group ? barrier_seconds_ : 0);
    }

    bool is_ready(int step, const std::vector<double>& ends, double time) const {
        for (const auto& wait : layout_.names.schedule.steps[step].waits)
            if (ends[wait.step] > time) return false;
        const int before = before_on_lane(step);
        return before < 0 || ends[before] <= time;
    }

    bool fits(int step, const std::vector<double>& ends, double time) const {
        if (is_barrier(step)) return true;
        int busy = piece(step).sms;
        for (int other = 0; other < static_cast<int>(ends.size()); ++other) {
            if (ends[other] == unstarted || ends[other] <= time) continue;
            if (piece(step).sms == 0 && cost(other).engine == cost(step).engine) return false;
            busy += piece(other).sms;
        }
        return busy <= sms_;
    }

    const sluice::detail::task_graph_spec& spec_;
    const sluice::detail::task_layout& layout_;
    int sms_;
    double barrier_seconds_;
};

} // namespace dag_support
