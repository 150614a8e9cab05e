#include "common.hpp"

// clang-format off

template <int>
struct link_tag : sluice::buffer<float> {};

#define LINK(n) .compute<reads<link_tag<(n)>>, writes<link_tag<(n) + 1>>>(convert)
#define SEVEN(n) LINK(n) LINK((n) + 1) LINK((n) + 2) LINK((n) + 3) LINK((n) + 4) LINK((n) + 5) LINK((n) + 6)
#define FORTY_TWO(n) SEVEN(n) SEVEN((n) + 7) SEVEN((n) + 14) SEVEN((n) + 21) SEVEN((n) + 28) SEVEN((n) + 35)

/// 126 stages and two copies: the limit, with each compiler's default settings.
void longest_plan() {
    sluice::make_pipeline()
        .copy_in<link_tag<0>>()
        FORTY_TWO(0) FORTY_TWO(42) FORTY_TWO(84)
#ifdef BREAK_one_step_more // too_many_steps<128>
        LINK(126)
#endif
        .copy_out<link_tag<126>>()
        .build();
}
