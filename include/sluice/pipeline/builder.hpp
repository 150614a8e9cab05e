#pragma once

#include <sluice/pipeline/builder_base.hpp>
#include <sluice/pipeline/pipeline.hpp>

#include <initializer_list>
#include <span>

namespace sluice::detail::inline SLUICE_ABI {

/// What `make_pipeline` and `make_manual_pipeline` return. Each call consumes the builder and
/// returns one whose type has that call in it.
template <style How, class Script>
class [[nodiscard]] builder {
    template <verb What, class Tag>
    using then = builder<How, typename continued<Script, phrase<What, Tag>>::type>;

    template <verb Stage, class... Clauses>
    using then_stage =
        builder<How, typename with_stage<Script, Stage, stage_phrases<Clauses...>>::type>;

    static constexpr bool is_manual = How == style::manual;

public:
    builder() = default;

    // Steps.

    template <memory_tag Tag>
    then<verb::copy_in, Tag> copy_in() && {
        return add<verb::copy_in, Tag>();
    }

    template <memory_tag Tag>
        requires(!tag_of<Tag, tag_kind::partial>)
    then<verb::copy_out, Tag> copy_out() && {
        return add<verb::copy_out, Tag>();
    }

    /// Each slot's partial starts as `identity`, and after the last chunk the host folds them
    /// with `merge`, element by element.
    template <tag_of<tag_kind::partial> Tag, class Merge, class T = typename Tag::element_type>
        requires std::is_invocable_r_v<T, Merge&, const T&, const T&>
    then<verb::copy_out, Tag> copy_out(Merge merge,
                                       const std::type_identity_t<T>& identity = {}) && {
        tag_spec& spec = note<verb::copy_out, Tag>();
        spec.merge = decltype(spec.merge)(erased_merge<T, Merge>{std::move(merge), identity});
        spec.identity.assign(reinterpret_cast<const char*>(&identity), sizeof(T));
        return add<verb::copy_out, Tag>();
    }

    /// A device stage: `body(chunk, one span for each tag)` enqueues its work on `chunk.stream`.
    template <clause... Clauses, class Body, stage_option... Options>
    then_stage<verb::stage, Clauses...> compute(Body body, const Options&... options) && {
        constexpr bool replays = (std::is_same_v<Options, replay_t> || ...);
        stage_spec& stage = add_stage<verb::stage, std::conditional_t<replays, replay_chunk, chunk>,
                                      stage_phrases<Clauses...>>(std::move(body));
        static_cast<void>(stage);
        (detail::apply(stage, options), ...);
        return then_stage<verb::stage, Clauses...>(std::move(print_));
    }

    /// A host stage: `body(host_chunk, one std::span for each tag)` does its work on a worker
    /// thread, for several chunks at once unless it updates a state. sluice moves its buffers.
    template <clause... Clauses, class Body>
    then_stage<verb::host_stage, Clauses...> compute_on_host(Body body, const named& name = {}) && {
        apply(add_stage<verb::host_stage, host_chunk, stage_phrases<Clauses...>>(std::move(body)),
              name);
        return then_stage<verb::host_stage, Clauses...>(std::move(print_));
    }

    // Lanes and waits, in a manual pipeline.

    template <class Lane>
        requires is_manual
    then<verb::on, Lane> on() && {
        return add<verb::on, Lane>();
    }

    template <class Lane>
        requires is_manual
    then<verb::on, Lane> on(priority level) && {
        note<verb::on, Lane>().priority = level.value;
        return add<verb::on, Lane>();
    }

    /// The lane keeps to `stream`, which must outlive the pipeline.
    template <class Lane>
        requires is_manual
    then<verb::on, Lane> on(stream_ref stream) && {
        note<verb::on, Lane>().stream = {stream.get(), stream.device()};
        return add<verb::on, Lane>();
    }

    template <class Event>
        requires is_manual
    then<verb::record, Event> record() && {
        return add<verb::record, Event>();
    }

    /// For this chunk's `Event`. It stands after the record.
    template <class Event>
        requires is_manual
    then<verb::wait, Event> wait() && {
        return add<verb::wait, Event>();
    }

    /// For the `Event` of the chunk that last held this slot. It stands before the record.
    template <class Event>
        requires is_manual
    then<verb::wait_reuse, Event> wait_reuse() && {
        return add<verb::wait_reuse, Event>();
    }

    /// For the `Event` of the chunk just before. It stands before the record.
    template <class Event>
        requires is_manual
    then<verb::wait_previous, Event> wait_previous() && {
        return add<verb::wait_previous, Event>();
    }

    // Settings of a tag. They may stand anywhere.

    /// The elements in an item of a buffer, or in the whole of a constant, a state or a partial.
    template <memory_tag Tag>
    then<verb::setting, Tag> width(std::size_t elements) && {
        set_width(note<verb::setting, Tag>(), elements, false);
        return add<verb::setting, Tag>();
    }

    template <chunked_tag Tag>
    then<verb::setting, Tag> width(std::size_t elements, partial_last_t) && {
        set_width(note<verb::setting, Tag>(), elements, true);
        return add<verb::setting, Tag>();
    }

    /// An input's span has this many items in front of the chunk's own, and behind them.
    template <chunked_tag Tag>
    then<verb::setting, Tag> halo(std::size_t before, std::size_t after,
                                  edge ends = edge::zero) && {
        tag_spec& spec = note<verb::setting, Tag>();
        spec.halo_before = byte_size(before, 1, "halo");
        spec.halo_after = byte_size(after, 1, "halo");
        spec.halo_edge = ends;
        return add<verb::setting, Tag>();
    }

    /// Chunks end only where `find(std::span<const T>)` allows: it returns how many leading
    /// elements make whole records, 0 if none do. The last chunk takes all that is left.
    template <chunked_tag Tag, class Find>
        requires std::is_invocable_r_v<std::size_t, Find&,
                                       std::span<const typename Tag::element_type>>
    then<verb::setting, Tag> cut(Find find) && {
        tag_spec& spec = note<verb::setting, Tag>();
        spec.cut =
            decltype(spec.cut)(erased_cut<typename Tag::element_type, Find>{std::move(find)});
        return add<verb::setting, Tag>();
    }

    /// The elements that one chunk may append. Without it, that is its capacity times the width.
    template <chunked_tag Tag>
    then<verb::setting, Tag> at_most(std::size_t elements) && {
        if (elements == 0) refuse("at_most", "a chunk needs room for at least one element");
        note<verb::setting, Tag>().most_appended = elements;
        return add<verb::setting, Tag>();
    }

    /// Each slot's object is what `factory()` returns, with the slot's device current.
    template <tag_of<tag_kind::per_slot> Tag, class Factory>
        requires std::is_invocable_v<Factory&>
    then<verb::setting, Tag> create(Factory factory) && {
        note<verb::setting, Tag>().make_object = callback<erased_object()>(
            object_maker<typename Tag::element_type, Factory>{std::move(factory)});
        return add<verb::setting, Tag>();
    }

    // What the pipeline runs on. Streams and a pool must outlive it.

    template <class Streams = std::initializer_list<stream_ref>>
        requires requires(const Streams& streams) { stream_ref(*streams.begin()); }
    builder use_streams(const Streams& streams) && {
        print_.streams.clear();
        for (const auto& each : streams)
            print_.streams.push_back({stream_ref(each).get(), stream_ref(each).device()});
        if (print_.streams.empty()) refuse("use_streams", "the list is empty; pass at least one");
        return std::move(*this);
    }

    builder use_pool(memory_pool_ref pool) && {
        print_.pool = pool.get();
        return std::move(*this);
    }

    /// Deals the chunks to these devices. Each gets the constants; outputs stay in order.
    template <class Devices = std::initializer_list<int>>
        requires std::is_same_v<std::decay_t<decltype(*std::declval<Devices&>().begin())>, int>
    builder use_devices(const Devices& devices) && {
        print_.devices.clear();
        for (const int each : devices) print_.devices.push_back(each);
        if (print_.devices.empty()) refuse("use_devices", "the list is empty; pass at least one");
        return std::move(*this);
    }

    // The end. Both prove the plan at compile time.

    /// @throws error if an option is bad, the slots do not fit in memory, or there is no GPU.
    pipeline<typename Script::input_tags, typename Script::output_tags>
    build(const sluice::options& wanted = {}) && {
        verify<How, Script>();
        print_.complete(Script::declared(How));
        return pipeline<typename Script::input_tags, typename Script::output_tags>(
            core_ptr(new core(std::move(print_), wanted)));
    }

    /// The plan for pinned memory, without a GPU.
    plan_description describe() && {
        verify<How, Script>();
        return describe_blueprint(print_, Script::declared(How));
    }

    explicit builder(blueprint print) noexcept : print_(std::move(print)) {}

private:
    template <verb What, class Tag>
    tag_spec& note() {
        return note_tag<typename continued<Script, phrase<What, Tag>>::type>(print_,
                                                                             phrase<What, Tag>{});
    }

    template <verb What, class Tag>
    then<What, Tag> add() {
        note<What, Tag>();
        return then<What, Tag>(std::move(print_));
    }

    template <verb Stage, class Chunk, class Phrases, class Body>
    stage_spec& add_stage(Body body) {
        note_tags<typename with_stage<Script, Stage, Phrases>::type>(print_, Phrases{});
        return print_.stages.push_back({erase_body<Chunk>(std::move(body), Phrases{})});
    }

    blueprint print_;
};

template <class T>
struct delimiter_cut {
    T delimiter;

    std::size_t operator()(std::span<const T> elements) const {
        std::size_t count = elements.size();
        while (count != 0 && !(elements[count - 1] == delimiter)) --count;
        return count;
    }
};

} // namespace sluice::detail::inline SLUICE_ABI

namespace sluice::inline SLUICE_ABI {

/// Begins a pipeline whose lanes and waits are inferred.
inline detail::builder<detail::style::inferred, detail::empty_script> make_pipeline() { return {}; }

/// Begins a pipeline whose lanes and waits you write. A missing wait does not compile.
inline detail::builder<detail::style::manual, detail::empty_script> make_manual_pipeline() {
    return {};
}

/// For `cut`: records end with `delimiter`.
template <detail::element T>
detail::delimiter_cut<T> after_each(T delimiter) {
    return {delimiter};
}

} // namespace sluice::inline SLUICE_ABI
