#pragma once

#include <sluice/declare/diagnostics.hpp>
#include <sluice/declare/faults.hpp>
#include <sluice/declare/script.hpp>

#include <type_traits>

namespace sluice::detail {

/// A lane that inference chose has no tag. It can be named only if inference has a bug.
struct inferred_lane;

template <int Index, class Types>
struct type_at {
    using type = inferred_lane;
};
template <int Index, class First, class... Rest>
struct type_at<Index, type_list<First, Rest...>>
    : std::conditional_t<Index == 0, std::type_identity<First>,
                         type_at<Index - 1, type_list<Rest...>>> {};

template <class Lane, bool Writes>
using access_on =
    std::conditional_t<Writes, diagnostics::written_on<Lane>, diagnostics::read_on<Lane>>;

/// In the order of `fault_kind`.
template <class Tag, class First, class Second>
using every_diagnostic =
    type_list<void, diagnostics::missing_wait<Tag, First, Second>,
              diagnostics::missing_wait_reuse<Tag, First, Second>,
              diagnostics::missing_wait_previous<Tag, First, Second>,
              diagnostics::event_never_recorded<Tag>, diagnostics::wait_before_record<Tag>,
              diagnostics::wait_after_record<Tag>, diagnostics::event_recorded_twice<Tag>,
              diagnostics::read_before_write<Tag>, diagnostics::constant_written<Tag>,
              diagnostics::named_twice_in_stage<Tag>, diagnostics::copied_twice<Tag>,
              diagnostics::unused_buffer<Tag>, diagnostics::appended_buffer_misused<Tag>,
              diagnostics::step_without_lane<>, diagnostics::nothing_to_chunk<>,
              diagnostics::too_many_steps<most_steps>>;

template <style How, class Script>
inline constexpr fault fault_in = find_fault(Script::declared(How));

/// Proves a script, or stops the compiler with the diagnostic for its first fault.
template <style How, class Script>
void verify() {
    constexpr fault found = fault_in<How, Script>;
    if constexpr (found.kind != fault_kind::absent) {
        using tags = typename Script::tags;
        using candidates = every_diagnostic<
            typename type_at<found.tag, tags>::type,
            access_on<typename type_at<found.first_lane, tags>::type, found.first_writes>,
            access_on<typename type_at<found.second_lane, tags>::type, found.second_writes>>;
        reject<typename type_at<static_cast<int>(found.kind), candidates>::type>();
    }
}

} // namespace sluice::detail
