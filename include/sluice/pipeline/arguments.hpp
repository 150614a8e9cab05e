#pragma once

// Checks the arguments of `run` against the pipeline's type, and erases them.

#include <sluice/declare/script.hpp>
#include <sluice/pipeline/bindings.hpp>

#include <type_traits>

namespace sluice::detail::inline SLUICE_ABI {

template <class Argument>
concept binding = requires { typename std::remove_cvref_t<Argument>::role; };

template <class Argument>
concept run_argument =
    binding<Argument> || std::is_same_v<std::remove_cvref_t<Argument>, start_event> ||
    std::is_same_v<std::remove_cvref_t<Argument>, progress_binding> ||
    std::is_same_v<std::remove_cvref_t<Argument>, tracing>;

template <class Argument>
struct role_of {
    using type = void;
};
template <binding Argument>
struct role_of<Argument> {
    using type = typename std::remove_cvref_t<Argument>::role;
};

template <class Role, class... Given>
void require_bound_once(type_list<Given...>) {
    constexpr int count = (0 + ... + (std::is_same_v<Role, Given> ? 1 : 0));
    if constexpr (count == 0) reject<diagnostics::missing_binding<Role>>();
    if constexpr (count > 1) reject<diagnostics::doubled_binding<Role>>();
}

template <class Inputs, class Outputs>
struct argument_eraser;

template <class... In, class... Out>
struct argument_eraser<inputs<In...>, outputs<Out...>> {
    using roles = type_list<diagnostics::input<In>..., diagnostics::output<Out>...>;
    static constexpr int input_count = sizeof...(In);
    static constexpr int role_count = input_count + sizeof...(Out);

    /// The result points into the arguments.
    template <class... Arguments>
    static run_arguments erase(const Arguments&... arguments) {
        using given = type_list<typename role_of<Arguments>::type...>;
        (require_bound_once<diagnostics::input<In>>(given{}), ...);
        (require_bound_once<diagnostics::output<Out>>(given{}), ...);
        run_arguments erased;
        erased.inputs.resize(input_count);
        erased.outputs.resize(role_count - input_count);
        (add(erased, arguments), ...);
        return erased;
    }

private:
    template <class Role>
    static void add(run_arguments& erased, const range_binding<Role>& argument) {
        constexpr int index = index_in<Role>(roles{});
        if constexpr (index == role_count)
            reject<diagnostics::unknown_binding<Role>>();
        else if constexpr (index < input_count)
            erased.inputs[index] = argument.bound;
        else
            erased.outputs[index - input_count] = argument.bound;
    }
    template <class Role>
    static void add(run_arguments& erased, const stream_binding<Role>& argument) {
        add(erased, static_cast<const range_binding<Role>&>(argument));
        if (argument.make_reader != nullptr) erased.make_reader = argument.make_reader;
    }
    static void add(run_arguments& erased, start_event argument) {
        erased.after.push_back(argument.event);
    }
    static void add(run_arguments& erased, const progress_binding& argument) {
        erased.on_progress = &static_cast<progress_listener&>(*argument.owned).listen;
    }
    static void add(run_arguments& erased, tracing argument) { erased.trace = argument.into; }
};

/// What temporary arguments own, for a run that outlasts the call that began it.
class attachments {
public:
    template <class... Arguments>
    explicit attachments(std::in_place_t, Arguments&&... arguments) {
        (take(std::forward<Arguments>(arguments)), ...);
    }

private:
    template <class Argument>
    void take([[maybe_unused]] Argument&& argument) {
        if constexpr (!std::is_lvalue_reference_v<Argument> && requires { argument.owned; })
            owned_.push_back(std::move(argument.owned));
    }

    list<box<attachment>> owned_;
};

} // namespace sluice::detail::inline SLUICE_ABI
