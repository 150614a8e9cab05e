#pragma once

#include <sluice/detail/plan/named_plan.hpp>
#include <sluice/trace/report.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

/// How reports and pictures show one kind of step.
struct activity_style {
    const char* category;   ///< In Chrome's JSON.
    const char* colours[2]; ///< For even and odd passes, so that neighbours stay apart.
    bottleneck limit;       ///< The verdict on a run that is bound by it.
};

inline activity_style style_of(activity kind) noexcept {
    switch (kind) {
    case activity::copy_in: return {"copy_in", {"#2f74d0", "#4f8fe3"}, bottleneck::link};
    case activity::copy_out: return {"copy_out", {"#16875f", "#2fa179"}, bottleneck::link};
    case activity::kernel: return {"kernel", {"#c95f0e", "#de7c2c"}, bottleneck::kernel};
    case activity::staging: return {"staging", {"#8657cf", "#9d75de"}, bottleneck::staging};
    case activity::host_stage:
        return {"host_stage", {"#c4407f", "#d66299"}, bottleneck::host_stage};
    case activity::source: return {"source", {"#12808f", "#2f9aa8"}, bottleneck::source};
    case activity::sink: return {"sink", {"#94760f", "#ad8e24"}, bottleneck::sink};
    default: return {"bookkeeping", {"#737b85", "#8b939c"}, bottleneck::kernel};
    }
}

} // namespace SLUICE_NAMESPACE::detail::traces
