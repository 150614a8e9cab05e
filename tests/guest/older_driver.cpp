// The CUDA back end on a stand-in for the runtime, whose driver is older than the toolkit.
// With an argument, the driver offers no function at all.

#include <sluice/detail/backend/backend.hpp>

#include <string_view>

namespace {

bool offers_functions = true;
char pinned[64];

int get_context(void** context) {
    *context = pinned;
    return 0;
}

int get_extent(unsigned, int*, void** answers, unsigned long long) {
    *static_cast<unsigned long long*>(answers[0]) = reinterpret_cast<unsigned long long>(pinned);
    *static_cast<std::size_t*>(answers[1]) = sizeof pinned;
    return 0;
}

} // namespace

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
    if (version > 12000 || !offers_functions) return cudaErrorInvalidValue;
    if (std::string_view(name) == "cuCtxGetCurrent")
        *function = reinterpret_cast<void*>(get_context);
    if (std::string_view(name) == "cuPointerGetAttributes")
        *function = reinterpret_cast<void*>(get_extent);
    return cudaSuccess;
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
    attributes->type = cudaMemoryTypeHost;
    attributes->devicePointer = const_cast<void*>(memory);
    return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
    *device = 0;
    return cudaSuccess;
}
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

int main(int argc, char**) {
    using namespace sluice::detail;
    offers_functions = argc == 1;
    location found;
    const status result = api::locate(pinned, sizeof pinned, found);
    if (!offers_functions) return result == status_code::old_driver ? 0 : 1;
    return result == status_code::success && found == location{memory_kind::pinned, 0, pinned} ? 0
                                                                                               : 1;
}
