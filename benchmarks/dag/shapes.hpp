#pragma once

// The graphs that the task graph is measured on. Loads are in units of a kernel's least time.

#include <sluice/detail/support/arithmetic.hpp>

#include <cstdint>
#include <vector>

namespace shapes {

/// For each node, the earlier nodes that it waits for.
using edges = std::vector<std::vector<int>>;

/// The same numbers with every standard library.
class dice {
public:
    explicit dice(std::uint64_t seed) : seed_(sluice::detail::scramble(seed, 0)) {}

    int between(int lowest, int highest) {
        const std::uint64_t bits = sluice::detail::scramble(seed_, throws_++);
        return lowest + static_cast<int>(bits % static_cast<std::uint64_t>(highest - lowest + 1));
    }

private:
    std::uint64_t seed_;
    std::uint64_t throws_ = 0;
};

inline std::vector<int> loads(const edges& graph, int mean, dice& random) {
    std::vector<int> drawn(graph.size());
    for (int& load : drawn) load = random.between(1, 2 * mean - 1);
    return drawn;
}

/// One source, one sink, and between them layers of 2 to `widest` nodes. A node waits for each
/// node of the layer before with probability 0.2, and for one at least.
inline edges layered(int layers, int widest, dice& random) {
    edges graph(1);
    std::vector<bool> awaited(1);
    for (int layer = 2, first = 0, end = 1; layer < layers; ++layer) {
        for (int width = random.between(2, widest); width > 0; --width) {
            std::vector<int>& parents = graph.emplace_back();
            for (int parent = first; parent < end; ++parent)
                if (random.between(1, 5) == 1) parents.push_back(parent);
            if (parents.empty()) parents.push_back(random.between(first, end - 1));
            awaited.push_back(false);
            for (const int parent : parents) awaited[parent] = true;
        }
        first = end;
        end = static_cast<int>(graph.size());
    }
    std::vector<int>& leaves = graph.emplace_back();
    for (int node = 0; node < static_cast<int>(awaited.size()); ++node)
        if (!awaited[node]) leaves.push_back(node);
    return graph;
}

/// Each step finds a pivot, then updates the columns to its right.
inline edges gaussian_elimination(int columns) {
    edges graph;
    std::vector<int> last_update(columns, -1);
    for (int step = 0; step + 1 < columns; ++step) {
        const int pivot = static_cast<int>(graph.size());
        for (int column = step; column < columns; ++column) {
            std::vector<int>& parents = graph.emplace_back();
            if (column != step) parents.push_back(pivot);
            if (step != 0) parents.push_back(last_update[column]);
            last_update[column] = static_cast<int>(graph.size()) - 1;
        }
    }
    return graph;
}

/// A cell waits for those above it and to its left.
inline edges laplace(int side) {
    edges graph(side * side);
    for (int cell = 0; cell < side * side; ++cell) {
        if (cell >= side) graph[cell].push_back(cell - side);
        if (cell % side != 0) graph[cell].push_back(cell - 1);
    }
    return graph;
}

/// A cell waits for the three nearest in the row above.
inline edges stencil(int side) {
    edges graph(side * side);
    for (int cell = side; cell < side * side; ++cell) {
        if (cell % side != 0) graph[cell].push_back(cell - side - 1);
        graph[cell].push_back(cell - side);
        if (cell % side != side - 1) graph[cell].push_back(cell - side + 1);
    }
    return graph;
}

} // namespace shapes
