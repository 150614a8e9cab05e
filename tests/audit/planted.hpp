#pragma once

// A pipeline and kernels in which the tests plant their bugs.

#include "support/testing.hpp"

#include <sluice/audit.hpp>

#include <functional>

namespace planted {

using sluice::finding_kind;
using input_span = sluice::device_span<const int>;
using output_span = sluice::device_span<int>;
using body = std::function<void(sluice::chunk, input_span, output_span)>;

struct samples : sluice::buffer<int> {};
struct middle : sluice::buffer<int> {};
struct results : sluice::buffer<int> {};

inline constexpr std::size_t chunk_items = 64;
inline constexpr std::size_t items = 5 * chunk_items + 9;

/// to[i] = from[i] + amount
struct add {
    const int* from;
    int* to;
    std::int64_t amount = 0;
    SLUICE_HOST_DEVICE void operator()(std::size_t i) const {
        to[i] = from[i] + static_cast<int>(amount);
    }
};

inline void pass_on(sluice::chunk c, input_span in, output_span out) {
    sluice::for_each(c.stream, in.size(), add{in.data(), out.data()});
}

inline sluice::device_buffer<int> on_device(const std::vector<int>& values) {
    sluice::device_buffer<int> buffer(values.size());
    const sluice::stream stream;
    sluice::copy(stream, values, buffer);
    stream.sync();
    return buffer;
}

inline sluice::device_buffer<int> zeros(std::size_t count) {
    return on_device(std::vector<int>(count));
}

/// Two stages, which pass their input on until a test replaces one.
struct two_stages {
    body first = pass_on;
    body second = pass_on;
    std::vector<int> input = support::noise<int>(items);
    std::vector<int> output = std::vector<int>(items);
    sluice::pipeline<sluice::inputs<samples>, sluice::outputs<results>> pipeline;

    explicit two_stages(const sluice::options& options = {.depth = 2, .chunk_items = chunk_items})
        : pipeline(sluice::make_pipeline()
                       .copy_in<samples>()
                       .compute<sluice::reads<samples>, sluice::writes<middle>>(
                           std::ref(first), sluice::named{"first"})
                       .compute<sluice::reads<middle>, sluice::writes<results>>(
                           std::ref(second), sluice::named{"second"})
                       .copy_out<results>()
                       .build(options)) {}

    template <class... Extra>
    sluice::audit_report audit(const Extra&... extra) {
        return sluice::audit(pipeline, sluice::from<samples>(input), extra...,
                             sluice::to<results>(output));
    }
};

inline std::string address_of(const void* memory) { return sluice::detail::format("%p", memory); }

inline testing::AssertionResult finds(const sluice::audit_report& report, finding_kind kind,
                                      const std::string& stage, const std::string& memory) {
    for (const sluice::audit_finding& each : report.findings)
        if (each.kind == kind && each.stage == stage && report.clean() == each.is_warning() &&
            each.memory.find(memory) != std::string::npos && !each.remedy.empty())
            return testing::AssertionSuccess();
    return testing::AssertionFailure() << sluice::to_text(report);
}

inline testing::AssertionResult finds_nothing(const sluice::audit_report& report) {
    if (report.findings.empty() && report.clean() && report.inspected_calls != 0)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << sluice::to_text(report);
}

/// Each of 100 calls of `audit` has that finding.
inline testing::AssertionResult always_finds(const std::function<sluice::audit_report()>& audit,
                                             finding_kind kind, const std::string& stage,
                                             const std::string& memory) {
    for (int i = 0; i < 100; ++i)
        if (testing::AssertionResult found = finds(audit(), kind, stage, memory); !found)
            return found << "in audit " << i;
    return testing::AssertionSuccess();
}

inline testing::AssertionResult always_finds(two_stages& stages, finding_kind kind,
                                             const std::string& stage, const std::string& memory) {
    return always_finds([&] { return stages.audit(); }, kind, stage, memory);
}

} // namespace planted
