#pragma once

// What the builders have in common: noting each call in a blueprint.

#include <sluice/declare/verify.hpp>
#include <sluice/pipeline/blueprint.hpp>
#include <sluice/pipeline/core.hpp>

#include <cstring>
#include <type_traits>

namespace sluice::detail::inline SLUICE_ABI {

template <class Option>
concept stage_option = std::is_same_v<Option, touches_once_t> || std::is_same_v<Option, replay_t> ||
                       std::is_same_v<Option, named> || std::is_same_v<Option, priority>;

inline void apply(stage_spec& stage, touches_once_t) noexcept { stage.touches_once = true; }
inline void apply(stage_spec& stage, replay_t) noexcept { stage.replay = true; }
inline void apply(stage_spec& stage, const named& option) { stage.name = option.name; }
inline void apply(stage_spec& stage, priority option) noexcept { stage.priority = option.value; }

/// Holds what a factory returns, which need not be movable.
template <class T>
struct held_object {
    box<T> object;

    void* operator()() const noexcept { return object.get(); }
};

template <class T, class Factory>
struct object_maker {
    Factory factory;

    erased_object operator()() { return erased_object(held_object<T>{box<T>(new T(factory()))}); }
};

template <class T>
struct default_factory {
    T operator()() const { return T(); }
};

template <class T, class Cut>
struct erased_cut {
    Cut cut;

    std::size_t operator()(const char* elements, std::size_t count) {
        return cut(std::span<const T>(reinterpret_cast<const T*>(elements), count));
    }
};

/// The bytes may not be aligned for `T`.
template <class T, class Merge>
struct erased_merge {
    Merge merge;
    T identity;

    void operator()(char* into, const char* from, std::size_t count) {
        T both[2] = {identity, identity};
        for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
            std::memcpy(static_cast<void*>(&both[0]), into + at, sizeof(T));
            std::memcpy(static_cast<void*>(&both[1]), from + at, sizeof(T));
            const T merged = static_cast<T>(merge(both[0], both[1]));
            std::memcpy(into + at, static_cast<const void*>(&merged), sizeof(T));
        }
    }
};

/// Notes what the type says of a tag that `Script` has numbered.
template <class Script, verb What, class Tag>
tag_spec& note_tag(blueprint& print, phrase<What, Tag>) {
    constexpr int index = index_in<Tag>(typename Script::tags{});
    constexpr tag_kind kind = kind_in_phrase<What, Tag>();
    tag_spec& spec = print.tag(index);
    spec.signature = signature_with<Tag>();
    if constexpr (kind != tag_kind::label) {
        using element_type = typename Tag::element_type;
        spec.kind = kind;
        spec.element_bytes = sizeof(element_type);
        if constexpr (kind == tag_kind::per_slot && std::is_default_constructible_v<element_type>)
            if (!spec.make_object)
                spec.make_object = callback<erased_object()>(
                    object_maker<element_type, default_factory<element_type>>{});
    }
    return spec;
}

template <class Script, class... Phrases>
void note_tags([[maybe_unused]] blueprint& print, type_list<Phrases...>) {
    (note_tag<Script>(print, Phrases{}), ...);
}

inline void set_width(tag_spec& spec, std::size_t elements, bool may_be_short) {
    if (elements == 0) refuse("width", "'%s' needs a width of at least 1", spec.name().c_str());
    byte_size(elements, spec.element_bytes, "width");
    spec.width = elements;
    spec.partial_last = may_be_short;
}

/// The plan for pinned memory. It makes no call to the back end.
inline plan_description describe_blueprint(blueprint& print, const declaration& declared) {
    print.complete(declared);
    run_shape shape;
    shape.assume_pinned(print);
    return {route_cache().find(print, shape, false).names};
}

} // namespace sluice::detail::inline SLUICE_ABI
