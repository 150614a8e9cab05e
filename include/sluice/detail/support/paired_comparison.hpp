#pragma once

#include <sluice/detail/config.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Whether `first()` returns lower costs than `second()`, where the noise may exceed the gap.
///
/// They are timed in pairs until one is ahead by four, or 15 times, so only a close comparison is
/// long. They take turns to go first, so that a drift favours neither.
template <class First, class Second>
bool wins_comparison(First first, Second second) {
    int lead = 0;
    for (int pair = 0; pair < 15 && -4 < lead && lead < 4; ++pair) {
        const bool in_order = pair % 2 == 0;
        const double earlier = in_order ? first() : second();
        const double later = in_order ? second() : first();
        lead += (in_order ? earlier < later : later < earlier) ? 1 : -1;
    }
    return lead > 0;
}

} // namespace SLUICE_NAMESPACE::detail
