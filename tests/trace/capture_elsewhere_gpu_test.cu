// Another thread captures in global mode, as PyTorch does, in which a careless wait or allocation
// of sluice's would spoil its graph.

#include <loop/toy_chain.hpp>

#include <sluice/dag.hpp>
#include <sluice/trace.hpp>

#include <thread>

namespace capture_elsewhere_test {

void use_a_loop_and_a_graph() {
    sluice::trace trace;
    loop_support::toy_chain chain{.split = true};
    auto loop = chain.build();
    chain.run(loop, sluice::traced(trace));
    EXPECT_EQ(chain.seen, chain.expected(10));
    EXPECT_FALSE(trace.steps().empty());

    int calls = 0;
    sluice::task_graph tasks;
    tasks.kernel("kernel", [](sluice::task_launch launch) { support::stall(launch.stream, 1e-4); });
    tasks.host("host", [&] { ++calls; });
    tasks.build().run(sluice::traced(trace));
    tasks.build({.replay = true}).run();
    EXPECT_EQ(calls, 2);
    EXPECT_EQ(trace.steps().size(), 2U);
}

TEST(CaptureElsewhere, SurvivesALoopATaskGraphAndTheirTraces) {
    use_a_loop_and_a_graph(); // It loads the kernels.
    const sluice::stream theirs;
    ASSERT_EQ(cudaStreamBeginCapture(theirs, cudaStreamCaptureModeGlobal), cudaSuccess);
    support::stall(theirs, 0);
    std::thread([] { EXPECT_NO_THROW(use_a_loop_and_a_graph()); }).join();
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(theirs, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

} // namespace capture_elsewhere_test
