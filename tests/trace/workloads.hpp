#pragma once

// Small programs to trace and to shake.

#include <sluice/pipeline.hpp>
#include <sluice/trace.hpp>

#include <support/testing.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace workloads {

using sluice::device_span, sluice::reads, sluice::writes;

struct numbers : sluice::buffer<int> {};
struct doubled : sluice::buffer<int> {};
using pipeline = sluice::pipeline<sluice::inputs<numbers>, sluice::outputs<doubled>>;

inline constexpr std::size_t chunk_items = 64;

/// `out = left + right`. Some tests race on purpose, so it wraps around on garbage, and
/// ThreadSanitizer must not see it.
struct add {
    const int* left;
    const int* right;
    int* out;

#if !defined(SLUICE_DETAIL_GPU_COMPILER)
    __attribute__((no_sanitize("thread")))
#endif
    SLUICE_HOST_DEVICE void
    operator()(std::size_t i) const {
        out[i] = static_cast<int>(static_cast<unsigned>(left[i]) + static_cast<unsigned>(right[i]));
    }
};

inline void twice(sluice::chunk c, device_span<const int> in, device_span<int> out) {
    sluice::for_each(c.stream, in.size(), add{in.data(), in.data(), out.data()});
}

using body = std::function<void(sluice::chunk, device_span<const int>, device_span<int>)>;

inline auto doubling(body stage = twice, const std::string& name = {}) {
    return sluice::make_pipeline()
        .copy_in<numbers>()
        .compute<reads<numbers>, writes<doubled>>(std::move(stage), sluice::named{name})
        .copy_out<doubled>();
}

/// Pinned memory for a run of `chunks`.
struct data {
    sluice::pinned_buffer<int> input;
    sluice::pinned_buffer<int> output;

    explicit data(std::size_t chunks)
        : input(support::pinned_copy(support::noise<int>(chunks * chunk_items))),
          output(input.size()) {}

    template <class... More>
    void run(pipeline& through, const More&... more) {
        std::fill(output.begin(), output.end(), 0);
        through.run(sluice::from<numbers>(input), sluice::to<doubled>(output), more...);
    }

    bool is_times(int factor) const {
        for (std::size_t i = 0; i < input.size(); ++i)
            if (output[i] != factor * input[i]) return false;
        return true;
    }
};

/// The steps called `name`, by chunk.
inline std::vector<sluice::trace_step> steps_named(const sluice::trace& trace,
                                                   const std::string& name) {
    std::vector<sluice::trace_step> found = trace.steps();
    std::erase_if(found, [&](const sluice::trace_step& each) { return each.name != name; });
    std::sort(found.begin(), found.end(),
              [](const auto& a, const auto& b) { return a.chunk < b.chunk; });
    return found;
}

} // namespace workloads
