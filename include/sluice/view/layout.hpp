#pragma once

// What a binding can say about the layout of its data.

#include <sluice/detail/config.hpp>

#include <cstddef>

namespace SLUICE_NAMESPACE {

/// For `from` and `to`: items lie this far apart in the bound range. What is between them is not
/// touched.
struct pitch {
    std::size_t elements = 0; ///< From the start of one item to the start of the next. 0 is no gap.
};

/// For `halo`: what it holds past the ends of the data.
enum class edge {
    zero,    ///< Zero bytes.
    nearest, ///< The first or the last item again.
    mirror,  ///< The data backwards, without the first or last item itself: c b | a b c d | c b.
    wrap,    ///< The data's other end: c d | a b c d | a b. Its length must be known beforehand.
};

} // namespace SLUICE_NAMESPACE
