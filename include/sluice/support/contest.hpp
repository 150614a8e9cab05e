#pragma once

#include <sluice/support/arithmetic.hpp>

#include <cstdint>

namespace sluice::detail {

/// Finds the cheapest of a few ways to do endless rounds of work, and follows it as it changes.
///
/// A holder does most rounds. The others challenge it, each less often the more it loses. A
/// challenger is compared with the rounds just before its own, so no cost is ever stale.
template <int Entrants>
class contest {
public:
    /// Who is to do the next round. The first is entrant 0.
    int turn() const noexcept { return turn_; }

    void end_round(double cost) noexcept {
        ++round_;
        if (turn_ == holder_) {
            to_beat_ = lesser(cost, latest_); // One disturbed round does not depose it.
            latest_ = cost;
            for (int other = Entrants; other-- > 0;)
                if (other != holder_ && rests_[other].until <= round_) turn_ = other;
        } else if (cost < margin * to_beat_) {
            rest(holder_, shortest_rest);
            holder_ = turn_;
            latest_ = cost;
        } else {
            rest(turn_, lesser(2 * rests_[turn_].rounds, longest_rest));
            turn_ = holder_;
        }
    }

private:
    static constexpr double margin = 0.97;
    static constexpr std::uint64_t shortest_rest = 4;
    static constexpr std::uint64_t longest_rest = 64;

    struct pause {
        std::uint64_t rounds = shortest_rest;
        std::uint64_t until = 0;
    };

    void rest(int entrant, std::uint64_t rounds) noexcept {
        rests_[entrant] = {rounds, round_ + rounds};
    }

    pause rests_[Entrants];
    std::uint64_t round_ = 0;
    double latest_ = __builtin_inf();
    double to_beat_ = 0;
    int holder_ = 0;
    int turn_ = 0;
};

} // namespace sluice::detail
