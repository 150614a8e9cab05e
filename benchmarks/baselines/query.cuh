#pragma once

// The example's query in plain CUDA, on pinned columns.

#include "plain_cuda.cuh"

#include "../../examples/packing/line_items.hpp"

namespace plain {

struct columns {
    std::int32_t* ship_date;
    std::int64_t *discount, *quantity, *price;

    columns from(std::size_t row) const {
        return {ship_date + row, discount + row, quantity + row, price + row};
    }
};

static __global__ void revenue_kernel(columns in, std::size_t rows, unsigned long long* total) {
    unsigned long long sum = 0;
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < rows;
         i += gridDim.x * blockDim.x)
        if (query::is_selected(in.ship_date[i], in.discount[i], in.quantity[i]))
            sum += static_cast<unsigned long long>(in.price[i] * in.discount[i]);
    for (int distance = 16; distance != 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0 && sum != 0) atomicAdd(total, sum);
}

class pinned_query {
public:
    explicit pinned_query(const query::line_items& table)
        : rows_(table.price.size()), pinned_memory_(pinned_floats(7 * rows_)),
          device_memory_(device_floats(7 * rows_)), pinned_(columns_in(pinned_memory_)),
          device_(columns_in(device_memory_)) {
        std::ranges::copy(table.ship_date, pinned_.ship_date);
        std::ranges::copy(table.discount, pinned_.discount);
        std::ranges::copy(table.quantity, pinned_.quantity);
        std::ranges::copy(table.price, pinned_.price);
    }

    /// Copies on one stream, with the kernel of each chunk behind them on another.
    unsigned long long by_copies(std::size_t chunk) const {
        return summed([&] {
            for (std::size_t first = 0; first < rows_; first += chunk) {
                const std::size_t count = std::min(chunk, rows_ - first);
                const columns to = device_.from(first), from = pinned_.from(first);
                upload(to.ship_date, from.ship_date, count);
                upload(to.discount, from.discount, count);
                upload(to.quantity, from.quantity, count);
                upload(to.price, from.price, count);
                must(cudaEventRecord(uploaded_, copies_));
                must(cudaStreamWaitEvent(kernels_, uploaded_));
                revenue_kernel<<<1024, 256, 0, kernels_>>>(to, count, total());
            }
        });
    }

    /// One kernel reads the pinned columns, and of the prices only those that it needs.
    unsigned long long mapped() const {
        return summed([&] { revenue_kernel<<<1024, 256, 0, kernels_>>>(pinned_, rows_, total()); });
    }

private:
    columns columns_in(const floats& memory) const {
        auto* const wide = reinterpret_cast<std::int64_t*>(memory.get());
        return {reinterpret_cast<std::int32_t*>(wide + 3 * rows_), wide, wide + rows_,
                wide + 2 * rows_};
    }

    unsigned long long* total() const {
        return reinterpret_cast<unsigned long long*>(total_.get());
    }

    template <class T>
    void upload(T* to, const T* from, std::size_t count) const {
        must(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, copies_));
    }

    template <class Enqueue>
    unsigned long long summed(Enqueue enqueue) const {
        unsigned long long sum = 0;
        must(cudaMemsetAsync(total(), 0, sizeof sum, kernels_));
        enqueue();
        must(cudaMemcpyAsync(&sum, total(), sizeof sum, cudaMemcpyDefault, kernels_));
        kernels_.sync();
        return sum;
    }

    std::size_t rows_;
    floats pinned_memory_, device_memory_, total_ = device_floats(2);
    columns pinned_, device_;
    stream copies_, kernels_;
    event uploaded_;
};

} // namespace plain
