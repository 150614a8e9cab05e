#include "common.hpp"

#include <vector>

// clang-format off

using sluice::from, sluice::to;

void bind(sluice::pipeline<sluice::inputs<samples>, sluice::outputs<levels>>& pipeline,
          std::vector<float>& floats, [[maybe_unused]] std::vector<int>& integers) {
    pipeline.run(
#if defined(BREAK_element_type) // wrong_element_type<samples, float, int>
        from<samples>(integers)
#elif defined(BREAK_temporary) // deleted
        from<samples>(std::vector<float>(10))
#else
        from<samples>(floats)
#endif
#ifndef BREAK_missing // missing_binding<output<levels>>
        , to<levels>(floats)
#endif
#ifdef BREAK_doubled // doubled_binding<input<samples>>
        , from<samples>(floats)
#endif
#ifdef BREAK_unknown // unknown_binding<output<total>>
        , to<total>(floats)
#endif
    );
}
