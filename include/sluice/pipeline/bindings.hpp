#pragma once

// The arguments of `run`.

#include <sluice/declare/diagnostics.hpp>
#include <sluice/declare/tags.hpp>
#include <sluice/pipeline/assembler.hpp>
#include <sluice/pipeline/endpoint.hpp>
#include <sluice/resource/range.hpp>
#include <sluice/support/box.hpp>

#include <span>
#include <type_traits>

namespace sluice::detail::inline SLUICE_ABI {

/// `Role` is `diagnostics::input<Tag>` or `diagnostics::output<Tag>`.
template <class Role>
struct range_binding {
    using role = Role;
    endpoint bound;
};

template <class Role>
struct stream_binding : range_binding<Role> {
    box<attachment> owned;
    chunk_reader* (*make_reader)(run_state&) = nullptr;
};

struct start_event {
    native_event event;
};

struct progress_listener : attachment {
    explicit progress_listener(callback<void(const progress&)> call) : listen(std::move(call)) {}

    callback<void(const progress&)> listen;
};

struct progress_binding {
    box<attachment> owned;
};

/// `Callable` is a reference where the user passed an lvalue.
template <class Callable>
struct progress_call {
    Callable callable;

    void operator()(const progress& state) { callable(state); }
};

template <class T, class Callable>
class callable_source final : public byte_source {
public:
    explicit callable_source(Callable&& callable) : callable_(static_cast<Callable&&>(callable)) {}

    std::size_t read(char* to, std::size_t bytes, const stop_flag&) override {
        const std::size_t room = bytes / sizeof(T);
        const std::size_t count = callable_(std::span<T>(reinterpret_cast<T*>(to), room));
        if (count > room)
            refuse("run", "a source says that it wrote %zu elements into room for %zu", count,
                   room);
        return count * sizeof(T);
    }

private:
    Callable callable_;
};

template <class T, class Callable>
class callable_sink final : public byte_sink {
public:
    explicit callable_sink(Callable&& callable) : callable_(static_cast<Callable&&>(callable)) {}

    void write(const char* from, std::size_t bytes, const stop_flag&) override {
        callable_(std::span<const T>(reinterpret_cast<const T*>(from), bytes / sizeof(T)));
    }

private:
    Callable callable_;
};

template <class Source, class T>
concept source_of =
    std::is_base_of_v<byte_source, std::remove_reference_t<Source>> ||
    (!memory_range<Source> && std::is_invocable_r_v<std::size_t, Source&, std::span<T>>);

template <class Sink, class T>
concept sink_of = std::is_base_of_v<byte_sink, std::remove_reference_t<Sink>> ||
                  (!memory_range<Sink> && std::is_invocable_v<Sink&, std::span<const T>>);

template <class Range>
concept owning_temporary = memory_range<Range> && !lasting_range<Range>;

template <class Tag, bool Writes, class Range>
endpoint bind_range(Range& range, std::size_t pitch_elements = 0) {
    using wanted = typename Tag::element_type;
    using given = std::conditional_t<Writes, element_of<Range>, value_of<Range>>;
    endpoint bound;
    if constexpr (std::is_same_v<wanted, given>) {
        bound.data = reinterpret_cast<char*>(const_cast<wanted*>(detail::data_of(range)));
        bound.bytes = byte_size(std::size(range), sizeof(wanted), "a binding");
        bound.pitch_bytes = byte_size(pitch_elements, sizeof(wanted), "a pitch");
    } else {
        static_cast<void>(range);
        static_cast<void>(pitch_elements);
        reject<diagnostics::wrong_element_type<Tag, wanted, given>>();
    }
    return bound;
}

/// A pointer to `given` as a `Base`: itself, or an owner or adaptor of it that `owned` keeps.
template <class Base, class Adaptor, class Given>
Base* attach(Given&& given, box<attachment>& owned) {
    constexpr bool is_base = std::is_base_of_v<Base, std::remove_reference_t<Given>>;
    if constexpr (is_base && std::is_lvalue_reference_v<Given>) {
        return &given;
    } else {
        Base* const made =
            new std::conditional_t<is_base, Given, Adaptor>(std::forward<Given>(given));
        owned = box<attachment>(made);
        return made;
    }
}

} // namespace sluice::detail::inline SLUICE_ABI

namespace sluice::inline SLUICE_ABI {

/// Binds an input to a contiguous range in any memory, which must outlive the run.
template <detail::memory_tag Tag, detail::lasting_range Range>
detail::range_binding<diagnostics::input<Tag>> from(Range&& range) {
    return {detail::bind_range<Tag, false>(range)};
}

/// Binds rows that lie `stride` apart, each one item.
template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::range_binding<diagnostics::input<Tag>> from(Range&& range, pitch stride) {
    return {detail::bind_range<Tag, false>(range, stride.elements)};
}

/// Binds an input of unknown length: a `file_source`, or a callable that fills the start of a
/// `std::span<T>` and returns how many elements it wrote, 0 at the end. It runs on a worker thread.
template <detail::chunked_tag Tag, detail::source_of<typename Tag::element_type> Source>
detail::stream_binding<diagnostics::input<Tag>> from(Source&& source) {
    using adaptor = detail::callable_source<typename Tag::element_type, Source>;
    detail::stream_binding<diagnostics::input<Tag>> made;
    made.bound.source =
        detail::attach<detail::byte_source, adaptor>(std::forward<Source>(source), made.owned);
    made.make_reader = &detail::source_reader::make;
    return made;
}

/// Binds an output to a contiguous range in any memory, which must outlive the run.
template <detail::memory_tag Tag, detail::lasting_range Range>
detail::range_binding<diagnostics::output<Tag>> to(Range&& range) {
    return {detail::bind_range<Tag, true>(range)};
}

template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::range_binding<diagnostics::output<Tag>> to(Range&& range, pitch stride) {
    return {detail::bind_range<Tag, true>(range, stride.elements)};
}

/// For an output whose length is not known beforehand: a run that succeeds sets `written` to the
/// number of elements at the start of `range`.
template <detail::chunked_tag Tag, detail::lasting_range Range>
detail::range_binding<diagnostics::output<Tag>> to(Range&& range, std::size_t& written) {
    detail::endpoint bound = detail::bind_range<Tag, true>(range);
    bound.written = &written;
    return {bound};
}

/// Binds an output to a `file_sink`, or a callable that takes a `std::span<const T>`. It gets the
/// chunks in order, on a worker thread.
template <detail::chunked_tag Tag, detail::sink_of<typename Tag::element_type> Sink>
detail::stream_binding<diagnostics::output<Tag>> to(Sink&& sink) {
    using adaptor = detail::callable_sink<typename Tag::element_type, Sink>;
    detail::stream_binding<diagnostics::output<Tag>> made;
    made.bound.sink =
        detail::attach<detail::byte_sink, adaptor>(std::forward<Sink>(sink), made.owned);
    return made;
}

/// A temporary that owns its memory would be gone before an asynchronous run is over.
template <class Tag, detail::owning_temporary Range, class... Rest>
detail::range_binding<diagnostics::input<Tag>> from(Range&& temporary, Rest&&...) = delete;

template <class Tag, detail::owning_temporary Range, class... Rest>
detail::range_binding<diagnostics::output<Tag>> to(Range&& temporary, Rest&&...) = delete;

/// The run touches its bindings only once `event` has been passed.
inline detail::start_event after(event_ref event) noexcept { return {event.get()}; }

/// `listener(progress)` is called as chunks complete and once at the end, on the thread that
/// drives the run.
template <class Listener>
    requires std::is_invocable_v<Listener&, const progress&>
detail::progress_binding on_progress(Listener&& listener) {
    return {detail::box<detail::attachment>(
        new detail::progress_listener(detail::callback<void(const progress&)>(
            detail::progress_call<Listener>{std::forward<Listener>(listener)})))};
}

} // namespace sluice::inline SLUICE_ABI
