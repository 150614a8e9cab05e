#include "doubler.hpp"

#include <cstdio>
#include <vector>

int main() {
    try {
        std::vector<float> data(100'000, 21);
        make_doubler().run(sluice::from<values>(data), sluice::to<values>(data));
        std::printf("the answer is %g\n", data.back());
    } catch (const sluice::error& error) {
        std::puts(error.what());
        return 1;
    }
}
