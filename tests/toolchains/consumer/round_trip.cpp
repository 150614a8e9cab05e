// Shows the host compiler every header that needs no nvcc.

#include <sluice/dag.hpp>
#include <sluice/interop/cub.hpp>
#include <sluice/io.hpp>
#include <sluice/loop.hpp>
#include <sluice/pipeline.hpp>
#include <sluice/trace.hpp>

#include <numeric>
#include <vector>

struct numbers : sluice::buffer<int> {};

int main() {
    std::vector<int> input(10'000);
    std::vector<int> output(input.size());
    std::iota(input.begin(), input.end(), 1);

    auto pipeline =
        sluice::make_pipeline().copy_in<numbers>().copy_out<numbers>().build({.chunk_items = 999});
    pipeline.run(sluice::from<numbers>(input), sluice::to<numbers>(output));
    return output == input ? 0 : 1;
}
