#include <support/testing.hpp>

#include <optional>

namespace graph_test {

struct increment {
    int* value;
    SLUICE_HOST_DEVICE void operator()(std::size_t) const { ++*value; }
};

class Graph : public testing::Test {
protected:
    Graph() { counts[0] = counts[1] = 0; }

    void count_on(sluice::stream_ref on, std::size_t which = 0) {
        sluice::for_each(on, 1, increment{&counts[which]});
    }

    sluice::pinned_buffer<int> counts{2};
    sluice::stream stream, side;
};

TEST_F(Graph, RunsForkedWorkOnceALaunch) {
    const auto graph = sluice::graph::capture(stream, [&] {
        side.wait(stream.record());
        count_on(stream);
        count_on(side, 1);
        stream.wait(side.record());
    });
    for (int i = 0; i < 3; ++i) graph.launch(stream);
    stream.sync();
    EXPECT_EQ(support::to_vector(counts), (std::vector{3, 3}));
}

TEST_F(Graph, AFailedCaptureLeavesItsStreamsUsable) {
    const auto fork = [&] {
        side.wait(stream.record());
        count_on(side);
    };
    EXPECT_THROW(sluice::graph::capture(stream,
                                        [&] {
                                            fork();
                                            throw std::logic_error("mine");
                                        }),
                 std::logic_error);
    EXPECT_ERROR("waiting for a stream", sluice::graph::capture(stream, [&] { stream.sync(); }));
    EXPECT_ERROR("capturing a graph", sluice::graph::capture(stream, fork));

    count_on(stream);
    count_on(side, 1);
    stream.sync();
    side.sync();
    EXPECT_EQ(support::to_vector(counts), (std::vector{1, 1}));
    EXPECT_EQ(sluice::detail::api::take_last_error(), 0);
}

TEST_F(Graph, UnrelatedObjectsMayDieDuringACapture) {
    struct unrelated {
        sluice::pinned_buffer<int> small{10}, large{1 << 21};
        sluice::device_buffer<int> plain{10}, ordered, ordered_on_the_captured;
        std::optional<sluice::graph> graph;
    };
    std::optional<unrelated> doomed = unrelated{};
    doomed->ordered = sluice::device_buffer<int>(side, 10);
    doomed->ordered_on_the_captured = sluice::device_buffer<int>(stream, 10);
    doomed->graph = sluice::graph::capture(side, [&] { count_on(side, 1); });
    sluice::copy(side, doomed->plain, doomed->small);

    const auto graph = sluice::graph::capture(stream, [&] {
        count_on(stream);
        doomed.reset();
        count_on(stream);
    });
    graph.launch(stream);
    stream.sync();
    EXPECT_EQ(counts[0], 2);
}

TEST_F(Graph, CapturesCopyAndFillOfOwners) {
    sluice::device_buffer<int> device(2);
    const auto graph = sluice::graph::capture(stream, [&] {
        sluice::fill(stream, device, 0x01020304);
        sluice::copy(stream, device, counts);
    });
    graph.launch(stream);
    stream.sync();
    EXPECT_EQ(counts[1], 0x01020304);
}

} // namespace graph_test
