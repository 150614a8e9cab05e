#pragma once

#include "random_graph.hpp"

#include <support/testing.hpp>

namespace dag_support {

/// Doing an item twice, not at all or out of turn changes the result.
struct mix {
    const std::uint32_t* from;
    std::uint32_t* to;
    std::uint32_t salt;

    SLUICE_HOST_DEVICE void operator()(std::size_t i) const { to[i] = to[i] * 31 + from[i] + salt; }
};

/// Kernels, copies and host tasks on random ranges that overlap, with the result of doing them in
/// order.
class random_program {
public:
    random_program(int seed, int count) {
        dice random(seed);
        std::vector<std::uint32_t> on_device = start_;
        expected_ = start_;
        tasks.input(host_);
        tasks.copy("upload", host_, device_).load(1e-3);
        for (int index = 0; index < count; ++index) {
            const std::size_t length = 1 + random.below(size / 8);
            const std::size_t from = random.below(static_cast<int>(size - 2 * length));
            const std::size_t to = (from + length + random.below(size / 2)) % (size - length);
            if (from < to + length && to < from + length) continue;
            add(random, "task " + std::to_string(index), from, to, length, on_device);
        }
        tasks.copy("download", device_, result_).load(1e-3);
        expected_.insert(expected_.end(), on_device.begin(), on_device.end());
        reset();
    }

    void reset() {
        for (std::size_t i = 0; i < size; ++i) host_[i] = start_[i], result_[i] = 0;
    }

    /// Whether memory is as one run after a reset leaves it.
    bool is_right() const {
        std::vector<std::uint32_t> seen = support::to_vector(host_);
        seen.insert(seen.end(), result_.begin(), result_.end());
        return seen == expected_;
    }

    sluice::task_graph tasks;

private:
    static constexpr int size = 256;

    void add(dice& random, const std::string& name, std::size_t from, std::size_t to,
             std::size_t length, std::vector<std::uint32_t>& on_device) {
        const auto salt = static_cast<std::uint32_t>(random.below(1000));
        const int kind = random.below(8);
        const double load = 1e-3 * (1 + random.below(20));
        if (kind == 0) {
            tasks.copy(name, host_.span().subspan(from, length), device_.span().subspan(to, length))
                .load(1e-3);
            for (std::size_t i = 0; i < length; ++i) on_device[to + i] = expected_[from + i];
        } else if (kind == 1) {
            tasks.copy(name, device_.span().subspan(from, length), host_.span().subspan(to, length))
                .load(1e-3);
            for (std::size_t i = 0; i < length; ++i) expected_[to + i] = on_device[from + i];
        } else if (kind == 2) {
            const auto body = [length, each = mix{&host_[from], &host_[to], salt}] {
                for (std::size_t i = 0; i < length; ++i) each(i);
            };
            tasks.host(name, body)
                .reads(host_.span().subspan(from, length))
                .updates(host_.span().subspan(to, length))
                .load(1e-3);
            for (std::size_t i = 0; i < length; ++i) mix{&expected_[from], &expected_[to], salt}(i);
        } else {
            const auto in = device_.span().subspan(from, length);
            const auto out = device_.span().subspan(to, length);
            const double lag = 20e-6 * random.below(3);
            const auto body = [=](sluice::task_launch launch) {
                if (sluice::uses_gpu) support::stall(launch.stream, lag);
                sluice::for_each(launch.stream, launch.items,
                                 mix{in.data() + launch.offset, out.data() + launch.offset, salt});
            };
            tasks.kernel(name, body)
                .reads(in)
                .updates(out)
                .scalable()
                .splittable(length)
                .load(load, 1e-3);
            for (std::size_t i = 0; i < length; ++i) mix{&on_device[from], &on_device[to], salt}(i);
        }
    }

    std::vector<std::uint32_t> start_ = support::noise(size);
    std::vector<std::uint32_t> expected_;
    sluice::pinned_buffer<std::uint32_t> host_{size}, result_{size};
    sluice::device_buffer<std::uint32_t> device_{size};
};

} // namespace dag_support
