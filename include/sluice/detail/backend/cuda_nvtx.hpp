#pragma once

// NVTX ranges in the domain "sluice". With no profiler attached, each call is a test of a pointer.

#include <sluice/detail/backend/cuda.hpp>

#include <nvtx3/nvToolsExt.h>

namespace SLUICE_NAMESPACE::detail::api {

inline nvtxDomainHandle_t nvtx_domain() noexcept {
    static const nvtxDomainHandle_t domain = nvtxDomainCreateA("sluice");
    return domain;
}

inline nvtxEventAttributes_t nvtx_label(const char* name) noexcept {
    nvtxEventAttributes_t label{};
    label.version = NVTX_VERSION;
    label.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    label.messageType = NVTX_MESSAGE_TYPE_ASCII;
    label.message.ascii = name;
    return label;
}

/// A range of this thread, which the profiler projects onto the work that is enqueued in it.
inline void push_range(const char* name, std::uint64_t number) noexcept {
    nvtxEventAttributes_t label = nvtx_label(name);
    label.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    label.payload.ullValue = number;
    nvtxDomainRangePushEx(nvtx_domain(), &label);
}
inline void pop_range() noexcept { nvtxDomainRangePop(nvtx_domain()); }

/// A range that any thread may end.
inline std::uint64_t start_range(const char* name) noexcept {
    const nvtxEventAttributes_t label = nvtx_label(name);
    return nvtxDomainRangeStartEx(nvtx_domain(), &label);
}
inline void end_range(std::uint64_t range) noexcept { nvtxDomainRangeEnd(nvtx_domain(), range); }

} // namespace SLUICE_NAMESPACE::detail::api
