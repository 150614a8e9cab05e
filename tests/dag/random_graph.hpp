#pragma once

#include <sluice/dag.hpp>

#include <cstdint>
#include <vector>

namespace dag_support {

class dice {
public:
    explicit dice(std::uint64_t seed) : seed_(sluice::detail::scramble(seed, 0)) {}

    int below(int limit) { return static_cast<int>(next() % static_cast<std::uint64_t>(limit)); }
    double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

private:
    std::uint64_t next() { return sluice::detail::scramble(seed_, throws_++); }

    std::uint64_t seed_;
    std::uint64_t throws_ = 0;
};

inline constexpr sluice::task_policy every_policy[] = {
    sluice::task_policy::greedy, sluice::task_policy::balanced, sluice::task_policy::one_stream};

/// Tasks of every kind, each after some earlier ones.
inline sluice::detail::task_graph_spec random_spec(dice& random, int most_tasks) {
    using sluice::detail::task_engine;
    sluice::detail::task_graph_spec spec;
    const int count = 1 + random.below(most_tasks);
    const int sparseness = 2 + random.below(12);
    for (int index = 0; index < count; ++index) {
        sluice::detail::task_spec& task = spec.tasks.push_back({});
        for (int earlier = 0; earlier < index; ++earlier)
            if (random.below(sparseness) == 0) task.after.push_back(earlier);
        const int kind = random.below(10);
        task.cost.load = 0.1 + 4 * random.fraction();
        if (kind < 2) {
            task.cost.engine = kind == 0 ? task_engine::copier : task_engine::host;
            continue;
        }
        task.cost.least = random.below(4) == 0 ? 0 : random.fraction();
        task.cost.scalable = kind > 3;
        if (task.cost.scalable) task.cost.load *= 1 + random.below(40);
        if (random.below(3) == 0) task.cost.most_sms = 1 + random.below(20);
        if (random.below(3) != 0) task.cost.items = 1 + static_cast<std::size_t>(random.below(500));
    }
    return spec;
}

/// Whether each step ends before each other begins, worked out without the library's `order`.
inline std::vector<std::vector<char>> closure_of(const sluice::detail::plan& schedule) {
    const int count = schedule.steps.size();
    std::vector<std::vector<char>> before(count, std::vector<char>(count));
    for (int later = 0; later < count; ++later) {
        for (const auto& wait : schedule.steps[later].waits) before[wait.step][later] = 1;
        for (int via = later; via-- > 0;) {
            if (schedule.steps[via].lane == schedule.steps[later].lane) before[via][later] = 1;
            if (before[via][later] == 0) continue;
            for (const auto& wait : schedule.steps[via].waits) before[wait.step][later] = 1;
            for (int earlier = via; earlier-- > 0;) {
                if (schedule.steps[earlier].lane != schedule.steps[via].lane) continue;
                before[earlier][later] = 1;
                break;
            }
        }
    }
    return before;
}

inline int wait_count(const sluice::detail::plan& schedule) {
    int count = 0;
    for (const auto& step : schedule.steps) count += step.waits.size();
    return count;
}

} // namespace dag_support
