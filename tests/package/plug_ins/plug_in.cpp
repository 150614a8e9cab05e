#include <sluice/pipeline.hpp>

#include <vector>

extern "C" int answer() {
    std::vector<int> values(1'000'000, 21);
    sluice::transform(values, values, [](int value) { return 2 * value; });
    return values.back();
}
