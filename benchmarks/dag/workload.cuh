#pragma once

// A graph of kernels that scale as the planner's model says: a block has an SM to itself, and runs
// a chain of multiply-adds whose length is its part of the load, or the least length.

#include <dag/shapes.hpp>
#include <harness/harness.hpp>

#include <sluice/dag.hpp>

#include <algorithm>

namespace workload {

inline constexpr unsigned steps_per_item = 64;
inline constexpr unsigned items_per_unit = 750; ///< About 100 us on an H100.
inline constexpr int most_parents = 3;

struct node {
    unsigned* done; ///< Items so far, by node. After the last node's count is one of early starts.
    int index;
    int nodes;
    int parents[most_parents];
    unsigned parent_items[most_parents];
};

__global__ void multiply_add(node self, unsigned items, float factor) {
    const unsigned own = (items + gridDim.x - 1 - blockIdx.x) / gridDim.x;
    if (threadIdx.x < most_parents && self.parent_items[threadIdx.x] != 0 &&
        self.done[self.parents[threadIdx.x]] < self.parent_items[threadIdx.x])
        atomicAdd(&self.done[self.nodes], 1);
    float value = 1;
    for (unsigned item = 0; item < max(own, items_per_unit); ++item) {
#pragma unroll
        for (unsigned step = 0; step < steps_per_item; ++step) value = fmaf(value, factor, factor);
    }
    if (threadIdx.x == 0 && value > 0) atomicAdd(&self.done[self.index], own);
}

/// So much shared memory that no two blocks fit on an SM.
inline int exclusive_shared_bytes() {
    static const int bytes = [] {
        int most = 0;
        bench::must(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
        bench::must(
            cudaFuncSetAttribute(multiply_add, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
        return most;
    }();
    return bytes;
}

class graph {
public:
    graph(const shapes::edges& edges, const std::vector<int>& loads, double unit_seconds)
        : done_(edges.size() + 1) {
        const int nodes = static_cast<int>(edges.size());
        const int shared_bytes = exclusive_shared_bytes();
        tasks.input(done_);
        for (int index = 0; index < nodes; ++index) {
            node self{done_.data(), index, nodes, {}, {}};
            for (std::size_t i = 0; i < edges[index].size(); ++i) {
                self.parents[i] = edges[index][i];
                self.parent_items[i] = expected_[edges[index][i]];
            }
            expected_.push_back(items_per_unit * loads[index]);
            const sluice::task added =
                tasks.kernel("node " + std::to_string(index), [=](sluice::task_launch launch) {
                    multiply_add<<<launch.sms, 128, shared_bytes, launch.stream>>>(
                        self, static_cast<unsigned>(launch.items), 0.5F);
                });
            added.scalable().splittable(expected_.back());
            added.load(loads[index] * unit_seconds, unit_seconds);
            added.updates(done_.span().subspan(index, 1));
            for (const int parent : edges[index]) added.reads(done_.span().subspan(parent, 1));
        }
        expected_.push_back(0);
        reset();
    }

    void reset() {
        bench::must(cudaMemset(done_.data(), 0, done_.size_bytes()));
        bench::must(cudaDeviceSynchronize());
    }

    /// Whether, since `reset`, each item was done once and no node began before a parent's end.
    bool ran_once_in_order() const {
        std::vector<unsigned> seen(done_.size());
        bench::must(cudaMemcpy(seen.data(), done_.data(), done_.size_bytes(), cudaMemcpyDefault));
        return seen == expected_;
    }

    sluice::task_graph tasks;

private:
    sluice::device_buffer<unsigned> done_;
    std::vector<unsigned> expected_;
};

/// The least time of a kernel on this device.
inline double unit_seconds() {
    static const double seconds = [] {
        constexpr int units = 100;
        graph alone(shapes::edges(1), {units}, 1);
        sluice::task_schedule on_one_sm = alone.tasks.build({.sms = 1});
        return bench::median_seconds(5, [&] { on_one_sm.run(); }) / units;
    }();
    return seconds;
}

} // namespace workload
