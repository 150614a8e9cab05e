#pragma once

// The compile errors. Each is a type that reads as a sentence and cannot be instantiated: tag
// types print well in nvcc, g++ and clang, where strings as template arguments do not.

#include <sluice/detail/config.hpp>

namespace SLUICE_NAMESPACE::detail {

template <class...>
inline constexpr bool never = false;

/// Instantiates `Problem`. Going through a function makes nvcc print the type whole.
template <class Problem>
void reject() {
    static_cast<void>(sizeof(Problem));
}

} // namespace SLUICE_NAMESPACE::detail

namespace sluice::diagnostics {

template <class Lane>
struct written_on;
template <class Lane>
struct read_on;

template <class Buffer, class First, class Second>
struct missing_wait {
    static_assert(detail::never<Buffer, First, Second>,
                  "sluice: two lanes race on a buffer. Put record<E>() after the step on the first "
                  "lane, and wait<E>() before the step on the second");
};

template <class Buffer, class First, class Second>
struct missing_wait_reuse {
    static_assert(detail::never<Buffer, First, Second>,
                  "sluice: a slot is reused while its last chunk may still be at this buffer. Put "
                  "record<E>() after the step on the first lane, and wait_reuse<E>() before the "
                  "step on the second");
};

template <class State, class First, class Second>
struct missing_wait_previous {
    static_assert(detail::never<State, First, Second>,
                  "sluice: two chunks race on a state. Put record<E>() after the step on the first "
                  "lane, and wait_previous<E>() before the step on the second");
};

template <class Event>
struct event_never_recorded {
    static_assert(detail::never<Event>,
                  "sluice: a wait for an event that no step records. Add record<E>()");
};

template <class Event>
struct wait_before_record {
    static_assert(detail::never<Event>,
                  "sluice: wait<E>() must stand after record<E>(). To wait for an earlier chunk, "
                  "write wait_reuse<E>() or wait_previous<E>()");
};

template <class Event>
struct wait_after_record {
    static_assert(detail::never<Event>,
                  "sluice: wait_reuse<E>() and wait_previous<E>() must stand before record<E>(). "
                  "To wait for this chunk, write wait<E>()");
};

template <class Event>
struct event_recorded_twice {
    static_assert(detail::never<Event>, "sluice: give each record<E>() an event of its own");
};

template <class Buffer>
struct read_before_write {
    static_assert(detail::never<Buffer>,
                  "sluice: a buffer is read that nothing wrote. Put copy_in<Buffer>() or a stage "
                  "that writes it first");
};

template <class Constant>
struct constant_written {
    static_assert(detail::never<Constant>,
                  "sluice: a constant is only copied in and read. Make it a state or a buffer");
};

template <class Buffer>
struct named_twice_in_stage {
    static_assert(detail::never<Buffer>,
                  "sluice: a stage names a buffer once. To read and write it, use updates<>");
};

template <class Buffer>
struct copied_twice {
    static_assert(detail::never<Buffer>,
                  "sluice: a buffer is copied in at most once, and out at most once");
};

template <class Buffer>
struct unused_buffer {
    static_assert(detail::never<Buffer>, "sluice: a setting names a buffer that no step uses");
};

template <class Buffer>
struct appended_buffer_misused {
    static_assert(detail::never<Buffer>,
                  "sluice: a buffer that stages append to is written by appends<> alone, and is "
                  "then copied out, or read or updated by host stages");
};

template <class Tag>
struct wrong_kind_of_tag {
    static_assert(detail::never<Tag>,
                  "sluice: uses<> takes per_slot tags, appends<> takes buffer tags in a device "
                  "stage, and other clauses take buffer, constant, state and partial tags");
};

template <class = void>
struct step_without_lane {
    static_assert(detail::never<step_without_lane>, "sluice: begin with on<Lane>()");
};

template <class = void>
struct nothing_to_chunk {
    static_assert(detail::never<nothing_to_chunk>,
                  "sluice: a pipeline copies at least one buffer<T> in or out, which gives it its "
                  "items. For steps without chunks, use make_schedule()");
};

template <int Limit>
struct too_many_steps {
    static_assert(
        detail::never<too_many_steps>,
        "sluice: a plan has at most 128 copies and stages. Merge some, or split the plan");
};

template <class... Parameters>
struct body_must_take {
    static_assert(detail::never<Parameters...>,
                  "sluice: a body returns void and takes the chunk, then one parameter for each "
                  "tag in the order written; reads<> gives a span of const");
};

template <class Element>
struct not_trivially_copyable {
    static_assert(detail::never<Element>,
                  "sluice: elements are copied byte by byte, so they must be trivially copyable");
};

template <class Binding>
struct missing_binding {
    static_assert(detail::never<Binding>,
                  "sluice: pass from<Tag>(...) for each input and to<Tag>(...) for each output");
};

template <class Binding>
struct doubled_binding {
    static_assert(detail::never<Binding>, "sluice: bind each input and each output once");
};

template <class Binding>
struct unknown_binding {
    static_assert(detail::never<Binding>, "sluice: the pipeline has no such input or output");
};

template <class Tag>
struct input;
template <class Tag>
struct output;

template <class Tag, class Expected, class Given>
struct wrong_element_type {
    static_assert(detail::never<Tag, Expected, Given>,
                  "sluice: bind a range of the tag's own element type; an output's is not const");
};

} // namespace sluice::diagnostics
