#pragma once

#include <sluice/resource/detail/require.hpp>

namespace SLUICE_NAMESPACE {

/// Checks the `result` of your own CUDA runtime call, on the thread that made it. `operation` names
/// the call in the message, and must outlive the error, as a string literal does.
/// @throws error unless `result` is `cudaSuccess`. CUDA's last error is then cleared.
inline void throw_if_failed(int result, const char* operation = "a CUDA call",
                            call_site where = call_site::current()) {
    if (result == detail::status_code::success) return;
    detail::api::take_last_error();
    detail::throw_status(result, operation, where);
}

} // namespace SLUICE_NAMESPACE
