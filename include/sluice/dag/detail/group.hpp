#pragma once

// Scaling, filling and segmentation: how one balanced group shares out the device.

#include <sluice/dag/detail/piece.hpp>

namespace SLUICE_NAMESPACE::detail {

/// What a group may use.
struct group_limits {
    int sms = 1;
    int lanes = 1;
};

/// Pieces that run at once: a lane for each kernel, one for all copies, one for all host tasks.
class task_group {
public:
    task_group(const list<task_cost>& costs, group_limits limits)
        : costs_(costs), limits_(limits), spare_sms_(limits.sms) {}

    const task_pieces& members() const { return members_; }
    bool has_room_for_a_kernel() const { return spare_sms_ > 0 && lanes_used_ < limits_.lanes; }

    /// Takes `piece` on `share` SMs, however long that makes the group, if SMs and a lane are free.
    bool admit(task_piece piece, int share) {
        const task_cost& cost = costs_[piece.task];
        shared_lane* const shared = lane_of(cost.engine);
        const bool needs_lane = shared == nullptr || shared->lane == none;
        if (share > spare_sms_ || (needs_lane && lanes_used_ == limits_.lanes)) return false;

        piece.lane = needs_lane ? lanes_used_++ : shared->lane;
        piece.sms = share;
        piece.seconds = cost.seconds(piece.items, share);
        if (shared != nullptr) *shared = {piece.lane, shared->seconds + piece.seconds};
        spare_sms_ -= share;
        members_.push_back(piece);
        return true;
    }

    /// Gives the next SM to the slowest member for as long as that helps. It fixes the group's
    /// time, which later members must fit. There must be a member.
    void scale() {
        for (;;) {
            task_piece* const slowest =
                std::ranges::max_element(members_, {}, &task_piece::seconds);
            const double shared = std::max(copies_.seconds, host_tasks_.seconds);
            seconds_ = std::max(shared, slowest->seconds);
            if (slowest->seconds <= shared || spare_sms_ == 0) return;
            const task_cost& cost = costs_[slowest->task];
            if (slowest->sms >= cost.cap(slowest->items, limits_.sms)) return;
            slowest->seconds = cost.seconds(slowest->items, ++slowest->sms);
            --spare_sms_;
        }
    }

    /// Takes `piece` if it ends within the group's time.
    bool fill(const task_piece& piece) {
        const task_cost& cost = costs_[piece.task];
        const shared_lane* const shared = lane_of(cost.engine);
        const double start = shared != nullptr ? shared->seconds : 0;
        const int share = cost.share_for(piece.items, seconds_, limits_.sms);
        return start + cost.seconds(piece.items, share) <= seconds_ * rounding_allowance &&
               admit(piece, share);
    }

    /// Takes as many leading items of `piece` as end within the group's time, if any do. A group
    /// splits one task at most, so there are never more than twice as many pieces as tasks.
    bool segment(task_piece piece) {
        const task_cost& cost = costs_[piece.task];
        if (has_segment_ || piece.items == 1 || !has_room_for_a_kernel()) return false;
        const int share = cost.scalable ? std::min(spare_sms_, cost.widest(limits_.sms)) : 1;
        const double fitting = seconds_ * share / cost.load_of(1) * (1 + 1e-12);
        if (fitting < 1 || fitting >= static_cast<double>(piece.items)) return false;
        piece.items = static_cast<std::size_t>(fitting);
        has_segment_ = fill(piece);
        return has_segment_;
    }

private:
    static constexpr double rounding_allowance = 1 + 1e-8;

    struct shared_lane {
        int lane = none;
        double seconds = 0;
    };

    shared_lane* lane_of(task_engine engine) {
        if (engine == task_engine::sms) return nullptr;
        return engine == task_engine::copier ? &copies_ : &host_tasks_;
    }

    const list<task_cost>& costs_;
    group_limits limits_;
    task_pieces members_;
    shared_lane copies_;
    shared_lane host_tasks_;
    int spare_sms_;
    int lanes_used_ = 0;
    double seconds_ = 0;
    bool has_segment_ = false;
};

} // namespace SLUICE_NAMESPACE::detail
