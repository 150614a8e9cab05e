#pragma once

namespace sluice::detail {

/// Whether `first()` returns lower costs than `second()`, where the noise may exceed the gap.
///
/// They meet until one leads by four matches, or 15 are played, so only a close series is long.
/// They take turns to go first, so that a drift favours neither.
template <class First, class Second>
bool wins_series(First first, Second second) {
    int lead = 0;
    for (int match = 0; match < 15 && -4 < lead && lead < 4; ++match) {
        const bool opens = match % 2 == 0;
        const double earlier = opens ? first() : second();
        const double later = opens ? second() : first();
        lead += (opens ? earlier < later : later < earlier) ? 1 : -1;
    }
    return lead > 0;
}

} // namespace sluice::detail
