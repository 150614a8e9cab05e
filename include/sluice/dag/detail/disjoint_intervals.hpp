#pragma once

#include <sluice/dag/detail/spec.hpp>
#include <sluice/detail/support/text.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Memory, cut wherever a declared range begins or ends. A task touches an interval whole or not at
/// all, so intervals can be a plan's buffers however the ranges overlap.
class disjoint_intervals {
public:
    explicit disjoint_intervals(const task_graph_spec& spec) {
        const auto cut_at = [this](address_range range) {
            cuts_.push_back(range.begin);
            cuts_.push_back(range.end);
        };
        for (const task_spec& task : spec.tasks)
            for (const range_access& access : task.accesses) cut_at(access.memory);
        for (const address_range input : spec.inputs) cut_at(input);
        for (const range_name& named : spec.names) cut_at(named.memory);
        std::sort(cuts_.begin(), cuts_.end());
        cuts_.resize(static_cast<int>(std::unique(cuts_.begin(), cuts_.end()) - cuts_.begin()));

        direct_uses_.resize(cuts_.size());
        for (const task_spec& task : spec.tasks)
            for (const range_access& access : task.accesses) {
                if (access.kind == range_kind::owned) continue;
                ++direct_uses_[cut_number(access.memory.begin)];
                --direct_uses_[cut_number(access.memory.end)];
            }
        for (int i = 1; i < size(); ++i) direct_uses_[i] += direct_uses_[i - 1];

        is_input_.resize(size());
        for (const address_range input : spec.inputs)
            for (auto [i, end] = within(input); i < end; ++i) is_input_[i] = true;
        name_of_.resize(size());
        for (const range_name& named : spec.names)
            for (auto [i, end] = within(named.memory); i < end; ++i) name_of_[i] = &named;
    }

    int size() const { return std::max(0, cuts_.size() - 1); }
    address_range memory(int interval) const { return {cuts_[interval], cuts_[interval + 1]}; }
    bool is_input(int interval) const { return is_input_[interval]; }

    /// The first interval of a declared range, and the one past its last.
    std::pair<int, int> within(address_range range) const {
        return {cut_number(range.begin), cut_number(range.end)};
    }

    /// Likewise for an access, which has none if it is of owned memory that no task declares.
    std::pair<int, int> within(const range_access& access) const {
        const auto [first, end] = within(access.memory);
        const bool counts = std::any_of(direct_uses_.begin() + first, direct_uses_.begin() + end,
                                        [](int uses) { return uses != 0; });
        return {first, counts ? end : first};
    }

    /// "matrix", or "matrix[64, 128)" for some of its elements; empty if it was given no name.
    std::string name(int interval) const {
        if (name_of_[interval] == nullptr) return {};
        const range_name& whole = *name_of_[interval];
        const address_range part = memory(interval);
        if (part.bytes() == whole.memory.bytes()) return whole.name;
        const std::size_t first = part.begin - whole.memory.begin;
        return format("%s[%zu, %zu)", whole.name.c_str(), first / whole.element_bytes,
                      divide_up(first + part.bytes(), whole.element_bytes));
    }

private:
    int cut_number(std::uintptr_t address) const {
        return static_cast<int>(std::ranges::lower_bound(cuts_, address) - cuts_.begin());
    }

    list<std::uintptr_t> cuts_;
    list<int> direct_uses_;
    list<bool> is_input_;
    list<const range_name*> name_of_;
};

} // namespace SLUICE_NAMESPACE::detail
