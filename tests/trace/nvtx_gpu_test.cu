// Attaches to NVTX as a profiler does, and reads the ranges.

#include "workloads.hpp"

#include <stdexcept>

#if __has_include(<nvtx3/nvToolsExt.h>)

namespace nvtx_gpu_test {

using namespace workloads;

std::string* seen = nullptr;

void note(const std::string& text) {
    if (seen != nullptr) *seen += text;
}

nvtxRangeId_t start(nvtxDomainHandle_t, const nvtxEventAttributes_t* label) {
    note(std::string(label->message.ascii) + "{");
    return 1;
}
void end(nvtxDomainHandle_t, nvtxRangeId_t) { note("}"); }
int push(nvtxDomainHandle_t, const nvtxEventAttributes_t* label) {
    note("(" + std::string(label->message.ascii) + " " + std::to_string(label->payload.ullValue));
    return 0;
}
int pop(nvtxDomainHandle_t) {
    note(")");
    return 0;
}

int attach(NvtxGetExportTableFunc_t tables) {
    const auto* callbacks =
        static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS));
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
    *table[NVTX_CBID_CORE2_DomainRangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(&start);
    *table[NVTX_CBID_CORE2_DomainRangeEnd] = reinterpret_cast<NvtxFunctionPointer>(&end);
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(&push);
    *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(&pop);
    return 1;
}

// NVTX looks for a profiler at its first call, which any test may make.
[[maybe_unused]] const bool attached = (InitializeInjectionNvtx2_fnptr = &attach) != nullptr;

TEST(Nvtx, MarksTheRunAndEachDeviceStepEvenOneThatThrows) {
    data work(2);
    pipeline flaky = doubling(
                         [](sluice::chunk c, device_span<const int>, device_span<int>) {
                             if (c.index == 1) throw std::runtime_error("no");
                         },
                         "100%s")
                         .build({.chunk_items = chunk_items});
    sluice::trace trace({.name = "mine"});
    std::string ranges;
    seen = &ranges;
    EXPECT_ERROR("no", work.run(flaky));
    EXPECT_EQ(ranges, "");
    EXPECT_ERROR("no", work.run(flaky, sluice::traced(trace)));
    seen = nullptr;
    EXPECT_EQ(ranges, "mine{(copy_in numbers 0)(100%s 0)(copy_out doubled 0)"
                      "(copy_in numbers 1)(100%s 1)}");
}

} // namespace nvtx_gpu_test

#endif
