#pragma once

// The proof and the waits for a loop that has its own streams and buffers.

#include <sluice/pipeline/arguments.hpp>
#include <sluice/pipeline/builder_base.hpp>

namespace sluice::inline SLUICE_ABI {

struct schedule_options {
    int depth = 2; ///< How many of each `buffer` you have.
    debug_options debug = {};
};

/// Steps over memory of your own, proved free of races.
class schedule {
public:
    explicit schedule(detail::core_ptr built) noexcept : core_(std::move(built)) {}
    schedule(schedule&&) noexcept = default;
    schedule& operator=(schedule&&) noexcept = default;
    ~schedule() = default;

    /// Issues the steps `turns` times and waits for them. It also takes `after`, `on_progress` and
    /// `traced`. @throws error if a step fails; nothing is running then.
    template <detail::run_argument... Arguments>
    run_report run(std::size_t turns, const Arguments&... arguments) {
        const detail::run_gate::pass held = core_->gate.enter("run", "schedule");
        detail::run_arguments erased =
            detail::argument_eraser<inputs<>, outputs<>>::erase(arguments...);
        erased.passes = detail::byte_size(turns, 1, "run");
        return core_->run(erased);
    }

    plan_description describe() const { return {core_->state.routed->names}; }

private:
    detail::core_ptr core_;
};

} // namespace sluice::inline SLUICE_ABI

namespace sluice::detail::inline SLUICE_ABI {

/// What `make_schedule` returns. Lanes, records and waits are as in a manual pipeline.
template <class Script>
class [[nodiscard]] schedule_builder {
    template <verb What, class Tag>
    using script_with = typename continued<Script, phrase<What, Tag>>::type;

    template <verb What, class Tag>
    using then = schedule_builder<script_with<What, Tag>>;

    template <class... Clauses>
    using script_with_step =
        typename with_stage<Script, verb::stage, stage_phrases<Clauses...>>::type;

public:
    explicit schedule_builder(blueprint print) noexcept : print_(std::move(print)) {}

    /// The lane keeps to `stream`, which must outlive the schedule.
    template <class Lane>
    then<verb::on, Lane> on(stream_ref stream) && {
        note_tag<script_with<verb::on, Lane>>(print_, phrase<verb::on, Lane>{}).stream = {
            stream.get(), stream.device()};
        return add<verb::on, Lane>();
    }

    /// Goes back to a lane, or begins one on streams of sluice's.
    template <class Lane>
    then<verb::on, Lane> on() && {
        return add<verb::on, Lane>();
    }

    /// `body(turn)` enqueues on `turn.stream` what the clauses say, in your buffers for
    /// `turn.slot`.
    template <clause... Clauses, class Body>
    schedule_builder<script_with_step<Clauses...>> step(Body body, const named& name = {}) && {
        check_clauses(stage_phrases<Clauses...>{});
        note_tags<script_with_step<Clauses...>>(print_, stage_phrases<Clauses...>{});
        apply(print_.stages.push_back({erase_body<turn>(std::move(body), type_list<>{})}), name);
        return schedule_builder<script_with_step<Clauses...>>(std::move(print_));
    }

    template <class Event>
    then<verb::record, Event> record() && {
        return add<verb::record, Event>();
    }
    template <class Event>
    then<verb::wait, Event> wait() && {
        return add<verb::wait, Event>();
    }
    template <class Event>
    then<verb::wait_reuse, Event> wait_reuse() && {
        return add<verb::wait_reuse, Event>();
    }
    template <class Event>
    then<verb::wait_previous, Event> wait_previous() && {
        return add<verb::wait_previous, Event>();
    }

    /// Proves the steps at compile time. @throws error if an option is bad.
    schedule build(const schedule_options& wanted = {}) && {
        verify<style::schedule, Script>();
        if (wanted.depth < 1)
            refuse("build", "depth is %d; give the number of buffers that you have", wanted.depth);
        if (print_.stages.empty()) refuse("build", "a schedule needs at least one step");
        print_.complete(Script::declared(style::schedule));
        // Inside the `new`, nvcc would rewrite the designators into a form that clang warns of.
        const options one_item{.depth = wanted.depth, .chunk_items = 1, .debug = wanted.debug};
        return schedule(core_ptr(new core(std::move(print_), one_item)));
    }

    /// The plan, without a GPU.
    plan_description describe() && {
        verify<style::schedule, Script>();
        return describe_blueprint(print_, Script::declared(style::schedule));
    }

private:
    template <verb... Whats, class... Tags>
    static void check_clauses(type_list<phrase<Whats, Tags>...>) {
        static_assert(((Whats <= verb::updates && memory_tag<Tags>) && ...),
                      "sluice: a schedule's steps read, write and update; appends<> and per_slot "
                      "objects are for pipelines");
    }

    template <verb What, class Tag>
    then<What, Tag> add() {
        note_tag<script_with<What, Tag>>(print_, phrase<What, Tag>{});
        return then<What, Tag>(std::move(print_));
    }

    blueprint print_;
};

} // namespace sluice::detail::inline SLUICE_ABI

namespace sluice::inline SLUICE_ABI {

/// Begins the description of a loop that you already have.
inline detail::schedule_builder<detail::empty_script> make_schedule() {
    return detail::schedule_builder<detail::empty_script>({});
}

} // namespace sluice::inline SLUICE_ABI
