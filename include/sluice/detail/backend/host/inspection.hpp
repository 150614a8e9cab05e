#pragma once

// cuda_inspection.hpp documents these functions.

#include <sluice/detail/backend/backend.hpp>
#include <sluice/detail/backend/captured_work.hpp>

#include <mutex>
#include <optional>

namespace SLUICE_NAMESPACE::detail::api {

inline status end_inspected_capture(stream_handle stream, graph_handle& executable,
                                    captured_work& work) {
    if (const auto& capture = emulated::find_stream(stream)->capturing) {
        for (const std::vector<char>& bytes : capture->parameters)
            work.add_parameter(bytes.data(), bytes.size());
        work.nodes = capture->operations.size();
        work.is_repeatable = capture->unfreed == 0;
    }
    return raw::end_capture(stream, &executable);
}

inline std::optional<allocation_extent> allocation_at(std::uintptr_t address) {
    const std::scoped_lock lock(emulated::runtime().mutex);
    const emulated::allocation* const holder = // NOLINTNEXTLINE(performance-no-int-to-ptr)
        emulated::allocation_before(reinterpret_cast<const char*>(address + 1));
    const auto end = holder != nullptr ? reinterpret_cast<std::uintptr_t>(holder->end) : 0;
    if (end <= address) return std::nullopt;
    return allocation_extent{end - holder->bytes, end};
}

inline status sync_device() {
    if (const status failed = emulated::begin_unsafe_call()) return failed;
    std::unique_lock lock(emulated::runtime().mutex);
    std::vector<emulated::stream*> streams = emulated::runtime().all_streams;
    for (emulated::stream* old : emulated::runtime().destroyed_streams)
        if (old->operations.idle()) std::erase(streams, old);
    lock.unlock();
    for (emulated::stream* each : streams) each->operations.push_point().wait();
    return sticky_error();
}

} // namespace SLUICE_NAMESPACE::detail::api
