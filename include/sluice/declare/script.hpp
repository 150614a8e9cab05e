#pragma once

// A builder's calls so far, as a type.

#include <sluice/declare/tags.hpp>
#include <sluice/declare/words.hpp>

#include <type_traits>

namespace sluice::detail {

template <class... Types>
struct type_list {};

/// One word, before its tag has a number.
template <verb What, class Tag>
struct phrase {};

/// Where `Wanted` stands among `Types`, or their number if it is absent.
template <class Wanted, class... Types>
constexpr int index_in(type_list<Types...>) {
    constexpr bool same[] = {std::is_same_v<Wanted, Types>..., true};
    int index = 0;
    while (!same[index]) ++index;
    return index;
}

template <verb What, class Tag>
constexpr tag_kind kind_in_phrase() {
    // Lanes and events may be incomplete types, and so cannot be asked.
    if constexpr (What <= verb::record || What == verb::stage || What == verb::host_stage)
        return tag_kind::label;
    else
        return Tag::sluice_kind;
}

template <class Tags, class Inputs, class Outputs, int... Codes>
struct script;

template <class... Tags, class Inputs, class Outputs, int... Codes>
struct script<type_list<Tags...>, Inputs, Outputs, Codes...> {
    using tags = type_list<Tags...>;
    using input_tags = Inputs;
    using output_tags = Outputs;

    static constexpr word words[] = {decode(Codes)..., word{}};

    static constexpr declaration declared(style how) {
        return {words, static_cast<int>(sizeof...(Codes)), static_cast<int>(sizeof...(Tags)), how};
    }
};

using empty_script = script<type_list<>, inputs<>, outputs<>>;

template <class Script, class... Phrases>
struct continued {
    using type = Script;
};

template <class... Tags, class... In, class... Out, int... Codes, verb What, class Tag,
          class... Rest>
struct continued<script<type_list<Tags...>, inputs<In...>, outputs<Out...>, Codes...>,
                 phrase<What, Tag>, Rest...> {
    static constexpr int index = index_in<Tag>(type_list<Tags...>{});
    static constexpr bool is_new = index == static_cast<int>(sizeof...(Tags));

    using next =
        script<std::conditional_t<is_new, type_list<Tags..., Tag>, type_list<Tags...>>,
               std::conditional_t<What == verb::copy_in, inputs<In..., Tag>, inputs<In...>>,
               std::conditional_t<What == verb::copy_out, outputs<Out..., Tag>, outputs<Out...>>,
               Codes..., encode(What, kind_in_phrase<What, Tag>(), index)>;
    using type = typename continued<next, Rest...>::type;
};

/// The clauses of a stage as one list of phrases.
template <class Done, class... Clauses>
struct phrases_of {
    using type = Done;
};

template <class... Done, verb What, class... Tags, class... Rest>
struct phrases_of<type_list<Done...>, clause_base<What, Tags...>, Rest...>
    : phrases_of<type_list<Done..., phrase<What, Tags>...>, Rest...> {};

template <class Clause>
using base_of_clause = decltype(detail::as_clause(Clause{}));

template <class... Clauses>
using stage_phrases = typename phrases_of<type_list<>, base_of_clause<Clauses>...>::type;

template <class Script, verb Stage, class Phrases>
struct with_stage;

template <class Script, verb Stage, class... Phrases>
struct with_stage<Script, Stage, type_list<Phrases...>>
    : continued<Script, phrase<Stage, void>, Phrases...> {};

} // namespace sluice::detail
