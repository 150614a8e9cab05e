#include "common.hpp"

// clang-format off

void four_waits() {
    sluice::make_manual_pipeline()
        .on<upload>()
#ifndef BREAK_no_wait_for_reader // missing_wait_reuse<samples, read_on<work>, written_on<upload>>
        .wait_reuse<computed>()
#endif
#ifdef BREAK_wait_too_early // wait_before_record<computed>
        .wait<computed>()
#endif
        .copy_in<samples>().record<loaded>()
        .on<work>()
#ifndef BREAK_no_wait_for_upload // missing_wait<samples, written_on<upload>, read_on<work>>
        .wait<loaded>()
#endif
#ifndef BREAK_no_wait_for_download // missing_wait_reuse<levels, read_on<download>, written_on<work>>
        .wait_reuse<stored>()
#endif
#ifdef BREAK_reuse_too_late // wait_after_record<loaded>
        .wait_reuse<loaded>()
#endif
        .compute<reads<samples>, writes<levels>>(convert).record<computed>()
        .on<download>()
#ifndef BREAK_no_wait_for_kernel // missing_wait<levels, written_on<work>, read_on<download>>
        .wait<computed>()
#endif
        .copy_out<levels>()
#ifndef BREAK_no_record // event_never_recorded<stored>
        .record<stored>()
#endif
#ifdef BREAK_second_record // event_recorded_twice<loaded>
        .record<loaded>()
#endif
        .build();
}

void state_between_chunks() {
    sluice::make_manual_pipeline()
#ifndef BREAK_no_lane // step_without_lane<
        .on<work>()
#endif
        .copy_in<samples>()
#ifndef BREAK_no_wait_for_previous // missing_wait_previous<total, written_on<work>, written_on<work>>
        .wait_previous<computed>()
#endif
        .compute<reads<samples>, updates<total>>(convert).record<computed>()
        .build();
}

void a_const_tag_is_the_same_tag() {
    sluice::make_schedule()
        .on<upload>().wait_reuse<computed>().step<writes<samples>>([](sluice::turn) {}).record<loaded>()
        .on<work>()
#ifndef BREAK_no_wait_for_const_tag // missing_wait<samples, written_on<upload>, read_on<work>>
        .wait<loaded>()
#endif
        .step<reads<const samples>>([](sluice::turn) {}).record<computed>()
        .build();
}
