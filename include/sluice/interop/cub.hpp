#pragma once

// It includes nothing of CUB, all of which takes seconds to compile: include what you call.

#include <sluice/interop/scratch.hpp>

namespace SLUICE_NAMESPACE {

/// Calls `algorithm(void* memory, std::size_t& bytes)` twice, as CUB's device-wide algorithms
/// want: with a null pointer to learn the size, then with that much of `storage`. The algorithm
/// enqueues its work on `on`, and returns its `cudaError_t`.
/// @throws error if the algorithm fails, or the memory cannot be had.
template <class Algorithm>
    requires std::is_invocable_r_v<int, Algorithm&, void*, std::size_t&>
void call_cub(stream_ref on, scratch& storage, Algorithm&& algorithm,
              call_site where = call_site::current()) {
    const device_guard guard(on.device(), where);
    std::size_t bytes = 0;
    throw_if_failed(algorithm(static_cast<void*>(nullptr), bytes), "sizing a CUB algorithm", where);

    const detail::scratch_access lender{&storage, on, where};
    char* const memory = lender.allocate(bytes);
    try {
        throw_if_failed(algorithm(static_cast<void*>(memory), bytes), "a CUB algorithm", where);
    } catch (...) {
        lender.deallocate(memory, bytes);
        throw;
    }
    lender.deallocate(memory, bytes);
}

} // namespace SLUICE_NAMESPACE
