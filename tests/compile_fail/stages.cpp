#include "common.hpp"

#include <string>

// clang-format off

#ifdef BREAK_element // not_trivially_copyable<
struct names : sluice::buffer<std::string> {};
#else
struct names : sluice::buffer<char> {};
#endif

void declarations() {
    sluice::make_pipeline()
        .copy_in<gain>()
#ifndef BREAK_unwritten // read_before_write<samples>
        .copy_in<samples>()
#endif
#ifdef BREAK_second_copy // copied_twice<samples>
        .copy_in<samples>()
#endif
#ifdef BREAK_unused // unused_buffer<names>
        .width<names>(4)
#endif
#if defined(BREAK_writable_read) // body_must_take<
        .compute<reads<samples>, writes<levels>>([](sluice::chunk, device_span<float>, device_span<float>) {})
#elif defined(BREAK_const_write) // body_must_take<
        .compute<reads<samples>, writes<levels>>([](sluice::chunk, device_span<const float>, device_span<const float>) {})
#elif defined(BREAK_replay_with_index) // body_must_take<
        .compute<reads<samples>, writes<levels>>(convert, sluice::replay)
#else
        .compute<reads<samples>, writes<levels>>(convert)
#endif
#ifdef BREAK_constant // constant_written<gain>
        .compute<updates<gain>>(change)
#endif
#ifdef BREAK_alias // named_twice_in_stage<levels>
        .compute<reads<levels>, writes<levels>>(convert)
#endif
#ifdef BREAK_append_after_write // appended_buffer_misused<levels>
        .compute<sluice::appends<levels>>([](sluice::chunk, sluice::appender<float>) {})
#endif
#ifdef BREAK_uses_a_buffer // wrong_kind_of_tag<levels>
        .compute<sluice::uses<levels>>(change)
#endif
        .copy_out<levels>()
        .build();
}

void items() {
    sluice::make_pipeline()
#ifndef BREAK_no_items // nothing_to_chunk<
        .copy_in<samples>()
#endif
        .compute<updates<total>>(change)
        .build();
}
