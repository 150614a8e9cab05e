// Prints a pipeline's plan as text or, given --dot, for Graphviz. It needs no GPU.

#include <sluice/pipeline.hpp>
#include <sluice/trace.hpp>

#include <cstdio>
#include <string>
#include <string_view>

struct samples : sluice::buffer<float> {};
struct levels : sluice::buffer<float> {};

void halve(sluice::chunk c, sluice::device_span<const float> in, sluice::device_span<float> out) {
    sluice::for_each(c.stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = in[i] / 2; });
}

int main(int argc, char** argv) {
    using sluice::reads, sluice::writes;
    const bool as_dot = argc == 2 && std::string_view(argv[1]) == "--dot";
    if (argc != 1 && !as_dot) {
        std::fputs("usage: print_plan [--dot]\n", stderr);
        return 1;
    }

    const sluice::plan_description plan =
        sluice::make_pipeline()
            .copy_in<samples>()
            .compute<reads<samples>, writes<levels>>(halve, sluice::named{"halve"})
            .copy_out<levels>()
            .describe();
    const std::string text = as_dot ? sluice::to_dot(plan) : sluice::to_text(plan);
    return std::fputs(text.c_str(), stdout) < 0 ? 1 : 0;
}
