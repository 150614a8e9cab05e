#pragma once

// The host back end's streams, events and graphs.

#include <sluice/detail/backend/host/runtime.hpp>

#include <algorithm>

namespace SLUICE_NAMESPACE::detail::api {

using stream_handle = emulated::stream*;
using event_handle = emulated::event*;
using graph_handle = emulated::graph*;

inline status create_stream(stream_handle& stream, int priority) {
    if (const status failed = emulated::begin_call()) return failed;
    emulated::runtime_state& state = emulated::runtime();
    const std::scoped_lock lock(state.mutex);
    auto& destroyed = state.destroyed_streams;
    const auto idle = std::find_if(destroyed.begin(), destroyed.end(),
                                   [](stream_handle old) { return old->operations.idle(); });
    stream = idle != destroyed.end() ? *idle : state.all_streams.emplace_back(new emulated::stream);
    std::erase(destroyed, stream);
    stream->device = emulated::this_thread.device;
    stream->priority = std::clamp(priority, -5, 0);
    stream->id = static_cast<unsigned long long>(state.streams.add());
    stream->delays_drawn.store(0, std::memory_order_relaxed);
    state.live_objects.add();
    return status_code::success;
}

inline status destroy_stream(stream_handle stream) {
    emulated::runtime_state& state = emulated::runtime();
    const std::scoped_lock lock(state.mutex);
    state.destroyed_streams.push_back(stream);
    state.live_objects.add(-1);
    return status_code::success;
}

inline status begin_query(stream_handle stream) {
    if (stream == nullptr) return status_code::invalid_handle;
    if (!stream->capturing) return emulated::begin_unsafe_call();
    stream->capturing->invalidated = true;
    return status_code::illegal_in_capture;
}

inline status sticky_error() { return static_cast<status>(emulated::runtime().fault.get()); }

inline status sync_stream(stream_handle stream) {
    const status failed = begin_query(stream);
    // After a fault a GPU runs nothing more, so the queue must not either.
    if (failed != status_code::success && !ends_the_context(failed)) return failed;
    stream->operations.push_point().wait();
    return sticky_error();
}

inline status query_stream(stream_handle stream) {
    if (const status failed = begin_query(stream)) return failed;
    return stream->operations.acquire_if_idle() ? sticky_error() : status_code::not_ready;
}

inline status stream_priority(stream_handle stream, int& priority) {
    if (stream == nullptr) return status_code::invalid_handle;
    priority = stream->priority;
    return emulated::begin_call();
}

inline status stream_id(stream_handle stream, unsigned long long& id) {
    if (stream == nullptr) return status_code::invalid_handle;
    id = stream->id;
    return emulated::begin_call();
}

inline status create_event(event_handle& event, bool timed) {
    if (const status failed = emulated::begin_call()) return failed;
    emulated::runtime().events.add();
    return emulated::create(event, {emulated::this_thread.device, timed});
}

inline status destroy_event(event_handle event) { return emulated::destroy(event); }

inline status record_event(event_handle event, stream_handle stream) {
    if (const status failed = emulated::begin_call()) return failed;
    if (event == nullptr || stream == nullptr || event->device != stream->device)
        return status_code::invalid_handle;
    event->captured_in = stream->capturing;
    if (stream->capturing) {
        event->clock = stream->clock;
        return stream->capturing->invalidated ? status_code::capture_invalidated
                                              : status_code::success;
    }
    if (event->timed) {
        event->time = std::make_shared<double>();
        stream->operations.push(callback<void()>([time = event->time] { *time = now(); }));
    }
    event->point = stream->operations.push_point();
    return status_code::success;
}

inline status join_capture(stream_handle stream, event_handle event) {
    if (!stream->capturing && !event->captured_in->ended) {
        stream->capturing = event->captured_in;
        stream->capturing->members.push_back(stream);
    }
    if (!stream->capturing) return status_code::invalid_value;
    if (stream->capturing != event->captured_in) {
        stream->capturing->invalidated = true;
        return status_code::capture_isolation;
    }
    for (const auto& [member, count] : event->clock)
        stream->clock[member] = std::max(stream->clock[member], count);
    return status_code::success;
}

inline status wait_event(stream_handle stream, event_handle event) {
    if (const status failed = emulated::begin_call()) return failed;
    if (event == nullptr || stream == nullptr) return status_code::invalid_handle;
    if (stream->capturing || event->captured_in) return join_capture(stream, event);
    stream->operations.push(callback<void()>([point = event->point] { point.wait(); }));
    return status_code::success;
}

inline status begin_query(event_handle event) {
    if (event == nullptr) return status_code::invalid_handle;
    return event->captured_in ? status_code::captured_event : emulated::begin_unsafe_call();
}

inline status sync_event(event_handle event) {
    if (const status failed = begin_query(event)) return failed;
    event->point.wait();
    return sticky_error();
}

inline status query_event(event_handle event) {
    if (const status failed = begin_query(event)) return failed;
    return event->point.passed() ? sticky_error() : status_code::not_ready;
}

inline status elapsed_ms(float& ms, event_handle start, event_handle end) {
    if (const status failed = emulated::begin_call()) return failed;
    if (start == nullptr || end == nullptr || !start->time || !end->time ||
        start->device != end->device)
        return status_code::invalid_handle;
    if (!start->point.passed() || !end->point.passed()) return status_code::not_ready;
    ms = static_cast<float>(1e3 * (*end->time - *start->time));
    return status_code::success;
}

inline status begin_capture(stream_handle stream) {
    if (const status failed = emulated::begin_call()) return failed;
    if (stream == nullptr) return status_code::invalid_handle;
    if (stream->capturing) return status_code::illegal_state;
    stream->capturing = std::make_shared<emulated::capture>();
    stream->capturing->members.push_back(stream);
    emulated::this_thread.capturing = stream->capturing.get();
    return status_code::success;
}

inline status is_capturing(stream_handle stream, bool& capturing) {
    if (stream == nullptr) return status_code::invalid_handle;
    capturing = stream->capturing != nullptr;
    return emulated::begin_call();
}

inline status end_capture(stream_handle stream, graph_handle* executable) {
    const std::shared_ptr<emulated::capture> ended = stream->capturing;
    if (!ended) return status_code::illegal_state;
    bool joined = true;
    for (stream_handle member : ended->members)
        joined = joined && stream->clock[member] == member->clock[member];
    for (stream_handle member : ended->members) {
        member->capturing.reset();
        member->clock.clear();
    }
    ended->ended = true;
    emulated::this_thread.capturing = nullptr;
    if (const status failed = emulated::begin_call()) return failed;
    if (ended->invalidated) return status_code::capture_invalidated;
    if (!joined) return status_code::capture_unjoined;
    if (executable == nullptr) return status_code::success;
    emulated::runtime().graphs.add();
    return emulated::create(
        *executable,
        {std::make_shared<const std::vector<emulated::work>>(std::move(ended->operations)), {}});
}

/// A graph's operations run one after another, in the order of their capture.
inline status launch_graph(graph_handle graph, stream_handle stream) {
    if (const status failed = emulated::begin_call()) return failed;
    if (graph == nullptr) return status_code::invalid_value;
    const status result =
        emulated::enqueue(stream, [operations = graph->operations, before = graph->last_launch] {
            before.wait();
            for (const emulated::work& operation : *operations) emulated::execute(operation);
        });
    if (result == status_code::success && !stream->capturing)
        graph->last_launch = stream->operations.push_point();
    return result;
}

inline status destroy_graph(graph_handle graph) { return emulated::destroy(graph); }

} // namespace SLUICE_NAMESPACE::detail::api
