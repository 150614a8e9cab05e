#pragma once

// The arguments of a pipeline's `run`. Any thread may make them; hold them with `auto`.

#include <sluice/pipeline/detail/declare/binding.hpp>
#include <sluice/pipeline/tags.hpp>

namespace SLUICE_NAMESPACE {

/// Binds the input `Tag` to a contiguous range of its element type, in any memory. The range must
/// outlive the run, and must not change during it.
template <detail::memory_tag Tag, detail::lasting_range Range>
detail::input_binding<Tag> from(Range&& range) {
    return {{detail::bind_range<Tag, false>(range)}};
}

/// Binds the input `Tag` to rows that lie `stride` apart in `range`, each one item.
template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::input_binding<Tag> from(Range&& range, pitch stride) {
    return {{detail::bind_range<Tag, false>(range, stride)}};
}

/// Binds the input `Tag` to data of unknown length: a `file_source`, or a callable that fills the
/// start of a `std::span<T>` and returns how many elements it wrote, 0 at the end. It is called on
/// a worker thread. An lvalue must outlive the run, and a temporary is moved into it.
template <detail::chunked_tag Tag, detail::source_of<typename Tag::element_type> Source>
detail::input_binding<Tag> from(Source&& source) {
    using adaptor = detail::callable_source<typename Tag::element_type, Source>;
    detail::input_binding<Tag> made;
    made.bound.source =
        detail::bind_stream<detail::byte_source, adaptor>(std::forward<Source>(source));
    return made;
}

/// Binds the output `Tag` to a contiguous range of its element type, in any memory. The range must
/// outlive the run.
template <detail::memory_tag Tag, detail::lasting_range Range>
detail::output_binding<Tag> to(Range&& range) {
    return {{detail::bind_range<Tag, true>(range)}};
}

/// Binds the output `Tag` to rows that lie `stride` apart in `range`, each one item.
template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::output_binding<Tag> to(Range&& range, pitch stride) {
    return {{detail::bind_range<Tag, true>(range, stride)}};
}

/// Binds an output whose length is not known beforehand. A run that succeeds sets `written` to the
/// number of elements that it put at the start of `range`.
template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::output_binding<Tag> to(Range&& range, std::size_t& written) {
    return {{detail::bind_range<Tag, true>(range), {}, {}, &written}};
}

/// Binds the output `Tag` to a `file_sink`, or to a callable that takes a `std::span<const T>`. It
/// gets the chunks in order, on a worker thread. An lvalue must outlive the run, and a temporary is
/// moved into it.
template <detail::chunked_tag Tag, detail::sink_of<typename Tag::element_type> Sink>
detail::output_binding<Tag> to(Sink&& sink) {
    using adaptor = detail::callable_sink<typename Tag::element_type, Sink>;
    detail::output_binding<Tag> made;
    made.bound.sink = detail::bind_stream<detail::byte_sink, adaptor>(std::forward<Sink>(sink));
    return made;
}

/// A temporary that owns its memory does not bind: it would be gone before `run_async` is over.
template <class Tag, detail::owning_temporary Range, class... Rest>
detail::input_binding<Tag> from(Range&& temporary, Rest&&...) = delete;

/// A temporary that owns its memory does not bind: nobody could read the result.
template <class Tag, detail::owning_temporary Range, class... Rest>
detail::output_binding<Tag> to(Range&& temporary, Rest&&...) = delete;

/// @cond
// Anything else gets one error that has the remedy.
template <detail::memory_tag Tag, class Given, class... Rest>
    requires(!detail::memory_range<Given> &&
             !(detail::chunked_tag<Tag> && detail::source_of<Given, typename Tag::element_type>))
detail::input_binding<Tag> from(Given&&, Rest&&...) {
    detail::reject_binding<Tag, Given, false>();
    return {};
}

template <detail::memory_tag Tag, class Given, class... Rest>
    requires(!detail::memory_range<Given> &&
             !(detail::chunked_tag<Tag> && detail::sink_of<Given, typename Tag::element_type>))
detail::output_binding<Tag> to(Given&&, Rest&&...) {
    detail::reject_binding<Tag, Given, true>();
    return {};
}
/// @endcond

/// Holds a run back: it touches its bindings only once `event` has been passed. A run takes any
/// number of these.
inline detail::start_event after(event_ref event) noexcept { return {event.get()}; }

/// Has a run call `listener(progress)` as chunks complete, and once at the end, on the thread that
/// drives the run. An lvalue must outlive the run, and a temporary is moved into it.
template <class Listener>
    requires std::is_invocable_v<Listener&, const progress&>
detail::progress_listener on_progress(Listener&& listener) {
    using call = detail::user_callback<void(const progress&)>;
    if (detail::is_null(listener)) return {};
    return {std::make_shared<call>(
        call(detail::progress_call<Listener>{std::forward<Listener>(listener)}))};
}

} // namespace SLUICE_NAMESPACE
