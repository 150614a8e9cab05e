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
#elif defined(BREAK_list_of_spans) // list_of_ranges<samples,
        from<samples>(*static_cast<std::vector<std::span<float>>*>(nullptr))
#elif defined(BREAK_pointer_and_count) // pointer_has_no_length<samples>
        from<samples>(floats.data(), floats.size())
#elif defined(BREAK_source_of_device_spans) // source_must_fill<samples,
        from<samples>([](device_span<float> room) { return room.size(); })
#else
        from<samples>(floats)
#endif
#if defined(BREAK_sink_of_device_spans) // sink_must_take<levels,
        , to<levels>([](device_span<const float>) {})
#elif !defined(BREAK_missing) // missing_binding<output<levels>>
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

void bind_a_constant([[maybe_unused]] std::vector<float>& floats) {
#ifdef BREAK_source_for_a_constant // needs_a_range<gain>
    from<gain>([](std::span<float> room) { return room.size(); });
#else
    from<gain>(floats);
#endif
}
