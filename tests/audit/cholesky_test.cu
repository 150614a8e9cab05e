// The examples' pipelines are audited by auditing_engine.cpp. This is their task graph.

#include "planted.hpp"

#include <cmath>
#include <cstdio>

namespace cholesky_test {

#define main cholesky_example             // NOLINT(readability-identifier-naming)
#include "../../examples/dag/cholesky.cu" // NOLINT(bugprone-suspicious-include)
#undef main

TEST(AuditedExamples, TheCholeskyGraphIsClean) {
    const std::size_t elements = tile_start(tiles, 0);
    sluice::pinned_buffer<double> input(elements), factor(elements);
    sluice::device_buffer<double> matrix(elements);
    for (std::size_t i = 0; i < order; ++i)
        for (std::size_t j = 0; j < (i / side + 1) * side; ++j)
            input[position(i, j)] = covariance(i, j);

    sluice::task_graph tasks;
    tasks.input(input);
    tasks.copy("upload", input, matrix);
    add_factorisation(tasks, matrix);
    tasks.copy("download", matrix, factor);
    EXPECT_TRUE(planted::finds_nothing(sluice::audit(tasks)));
    EXPECT_LT(residual(factor), 1e-14);
}

} // namespace cholesky_test
