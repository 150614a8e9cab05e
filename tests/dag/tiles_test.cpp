// Ranges whose elements are no plain bytes.

#include "random_graph.hpp"

#include <support/testing.hpp>

#include <array>
#include <memory>
#include <string_view>

namespace tiles_test {

using tile = std::span<int>;

class Tiles : public testing::Test {
protected:
    sluice::task add() {
        return tasks.host("task", [] {});
    }
    tile part(std::size_t first, std::size_t count) { return {&memory[first], count}; }

    /// Whether the graph's two tasks run one after the other.
    bool are_ordered() const {
        return dag_support::closure_of(tasks.describe().contents.schedule)[0][1] != 0;
    }

    /// Whether a task that writes `whole` comes before one that only writes `piece`.
    bool covers(auto& whole, auto&& piece) {
        tasks = {};
        add().writes(whole);
        add().writes(piece);
        return are_ordered();
    }

    std::vector<int> memory = std::vector<int>(64);
    std::vector<tile> tiles{part(0, 8), part(16, 8)};
    sluice::task_graph tasks;
};

/// A span of the user's, of which sluice knows only `data` and `size`.
struct own_span {
    int* first;
    int* data() const { return first; }
    static std::size_t size() { return 4; }
};

TEST_F(Tiles, EveryKindOfContainerDeclaresItsTiles) {
    EXPECT_TRUE(covers(tiles, part(20, 1)));
    EXPECT_FALSE(covers(tiles, part(8, 8)));
    EXPECT_TRUE(covers(std::as_const(tiles), part(20, 1)));

    tile array[] = {{}, part(4, 1)};
    EXPECT_TRUE(covers(array, part(4, 1)));
    std::vector<std::vector<tile>> ragged{{}, tiles};
    EXPECT_TRUE(covers(ragged, part(20, 1)));
    std::array<std::array<tile, 1>, 2> grid{{{tiles[0]}, {tiles[1]}}};
    EXPECT_TRUE(covers(grid, part(20, 1)));
    std::vector<own_span> own{{&memory[8]}};
    EXPECT_TRUE(covers(own, part(11, 1)));

    std::vector<std::vector<int>> rows(3, memory);
    EXPECT_TRUE(covers(rows, rows[2]));
    std::vector<sluice::device_buffer<int>> buffers;
    buffers.emplace_back(4);
    EXPECT_TRUE(covers(buffers, buffers[0]));
}

TEST_F(Tiles, ATaskThatWritesThemComesBeforeACopyOfOne) {
    sluice::pinned_buffer<int> matrix(2), result(1);
    matrix[0] = matrix[1] = 0;
    std::vector halves{matrix.span().first(1), matrix.span().subspan(1, 1)};
    tasks.input(matrix);
    const auto fill = [&](sluice::task_launch launch) {
        support::stall(launch.stream, 20e-3);
        for (const sluice::pinned_span<int> half : halves) sluice::fill(launch.stream, half, 7);
    };
    tasks.kernel("fill", fill).writes(halves);
    tasks.copy("read", halves[0], result);
    tasks.build().run();
    EXPECT_EQ(result[0], 7);
}

TEST_F(Tiles, EachMustBeWrittenOrAnInputAndTheContainerNeedNot) {
    tasks.name("tiles", tiles);
    add().writes(tiles[0]);
    add().reads(tiles);
    EXPECT_ERROR("reads tiles[1], which no earlier task writes", tasks.describe());
    tasks.input(tiles[1]);
    EXPECT_TRUE(are_ordered());

    tasks = {};
    tasks.input(tiles);
    add().updates(tiles);
    add().reads(tiles[1]);
    EXPECT_TRUE(are_ordered());
}

TEST_F(Tiles, ArraysAndTablesOnTheDeviceArePlainBytes) {
    std::vector<std::array<std::array<int, 2>, 2>> matrices(4);
    add().reads(matrices);
    EXPECT_ERROR("no earlier task writes", tasks.describe());

    sluice::pinned_buffer<tile> table(1), back(1);
    table[0] = tiles[1];
    sluice::device_buffer<tile> on_device(1);
    tasks = {};
    tasks.input(table);
    tasks.copy("up", table, on_device);
    add().updates(on_device);
    tasks.copy("down", on_device, back);
    tasks.build().run();
    EXPECT_EQ(back[0].data(), tiles[1].data());
}

TEST_F(Tiles, ACopyOfSpansWithinTheHostIsRefused) {
    sluice::pinned_buffer<tile> from(1), to(1);
    from[0] = tiles[0];
    to[0] = tiles[1];
    EXPECT_ERROR("a copy for each tile", tasks.copy("copy", from, to));
}

TEST_F(Tiles, HostTasksShareObjectsAndShakingLeavesThemWhole) {
    const std::string text(100, 'x');
    std::vector<std::string> lines{"short", text};
    std::vector<std::string_view> views{"a constant"};
    std::vector<std::unique_ptr<int>> boxes(1);
    std::size_t total = 0;
    const auto write = [&] {
        lines[0] = lines[1] += text;
        views[0] = lines[0];
        boxes[0] = std::make_unique<int>(1);
    };
    tasks.host("write", write).writes(lines, views, boxes);
    tasks.host("read", [&] { total = lines[1].size() + views[0].size() + *boxes[0]; })
        .reads(lines, views, boxes);
    sluice::task_schedule schedule = tasks.build({.debug = {.shake_seed = 1}});
    schedule.run();
    schedule.run();
    EXPECT_EQ(total, 601U);
}

TEST_F(Tiles, WhatOnlyItsContainerDeclaresCostsNoAccess) {
    std::vector<std::vector<int>> rows(100, memory);
    add().writes(rows);
    add().reads(rows, rows[7]);
    EXPECT_EQ(tasks.describe().contents.schedule.steps[0].accesses.size(), 2);
}

} // namespace tiles_test
