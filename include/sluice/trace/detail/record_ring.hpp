#pragma once

#include <sluice/trace/detail/timeline.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

/// The latest records of a run, each known by how many came before it.
class record_ring {
public:
    static constexpr std::size_t default_capacity = std::size_t{1} << 18;

    explicit record_ring(std::size_t capacity) noexcept
        : capacity_(capacity != 0 ? capacity : default_capacity) {}

    void restart() {
        kept_.clear();
        added_ = 0;
        // Growing in a run would show in its timeline. Pages that stay untouched cost nothing.
        kept_.reserve(std::min(capacity_, default_capacity));
    }

    std::size_t add(const record& latest) {
        if (kept_.size() < capacity_)
            kept_.push_back(latest);
        else
            kept_[added_ % capacity_] = latest;
        return added_++;
    }

    /// Null once it has been overwritten.
    record* find(std::size_t number) noexcept {
        return added_ - number > capacity_ ? nullptr : &kept_[number % capacity_];
    }

    std::size_t added() const noexcept { return added_; }
    const std::vector<record>& kept() const noexcept { return kept_; }

private:
    std::vector<record> kept_;
    std::size_t capacity_;
    std::size_t added_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail::traces
