#pragma once

#include <sluice/dag/detail/spec.hpp>
#include <sluice/detail/support/text.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Memory, cut wherever a declared range begins or ends. A task touches a cell whole or not at
/// all, so cells can be a plan's buffers however the ranges overlap.
class disjoint_intervals {
public:
    explicit disjoint_intervals(const task_graph_spec& spec) : spec_(spec) {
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

        is_input_.resize(size());
        for (const address_range input : spec.inputs)
            for (auto [cell, end] = within(input); cell < end; ++cell) is_input_[cell] = true;
        name_of_ = list<int>(size(), none);
        for (int name = 0; name < spec.names.size(); ++name)
            for (auto [cell, end] = within(spec.names[name].memory); cell < end; ++cell)
                name_of_[cell] = name;
    }

    int size() const { return std::max(0, cuts_.size() - 1); }
    address_range memory(int cell) const { return {cuts_[cell], cuts_[cell + 1]}; }
    bool is_input(int cell) const { return is_input_[cell]; }

    /// The first cell of a declared range, and the one past its last.
    std::pair<int, int> within(address_range range) const {
        return {cut_number(range.begin), cut_number(range.end)};
    }

    /// "matrix", or "matrix[64, 128)" for some of its elements; empty if it was given no name.
    std::string name(int cell) const {
        if (name_of_[cell] == none) return {};
        const range_name& whole = spec_.names[name_of_[cell]];
        const address_range part = memory(cell);
        if (part.bytes() == whole.memory.bytes()) return whole.name;
        const std::size_t first = part.begin - whole.memory.begin;
        return format("%s[%zu, %zu)", whole.name.c_str(), first / whole.element_bytes,
                      divide_up(first + part.bytes(), whole.element_bytes));
    }

private:
    int cut_number(std::uintptr_t address) const {
        return static_cast<int>(std::lower_bound(cuts_.begin(), cuts_.end(), address) -
                                cuts_.begin());
    }

    const task_graph_spec& spec_;
    list<std::uintptr_t> cuts_;
    list<bool> is_input_;
    list<int> name_of_;
};

} // namespace SLUICE_NAMESPACE::detail
