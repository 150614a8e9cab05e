#pragma once

#include <sluice/pipeline/arguments.hpp>
#include <sluice/pipeline/core.hpp>
#include <sluice/pipeline/feed.hpp>
#include <sluice/pipeline/pending_run.hpp>
#include <sluice/pipeline/tuner.hpp>

namespace sluice::inline SLUICE_ABI {

/// A built pipeline. It is movable, runs any number of times, and admits one run at a time: a
/// second, from another thread or from a callback, is refused.
///
/// The arguments of its functions come in any order: `from<Tag>` for each input, `to<Tag>` for
/// each output, and optionally `after`, `on_progress` and `traced`.
template <class Inputs, class Outputs>
class pipeline {
    using eraser = detail::argument_eraser<Inputs, Outputs>;

public:
    explicit pipeline(detail::core_ptr built) noexcept : core_(std::move(built)) {}
    pipeline(pipeline&&) noexcept = default;
    pipeline& operator=(pipeline&&) noexcept = default;
    ~pipeline() = default;

    /// Returns when the outputs are complete.
    /// @throws error if the bindings do not fit, or a step fails; nothing is running then. What a
    /// callback threw is nested in it.
    template <detail::run_argument... Arguments>
    run_report run(const Arguments&... arguments) {
        const detail::run_gate::pass held = core_->gate.enter("run", "pipeline");
        return core_->run(eraser::erase(arguments...));
    }

    /// As `run`, on a thread of its own, which is the one that calls the bodies.
    template <detail::run_argument... Arguments>
    pending_run run_async(Arguments&&... arguments) {
        detail::run_arguments erased = eraser::erase(arguments...);
        return pending_run(detail::box<detail::background_run>(new detail::background_run(
            core_, std::move(erased),
            detail::attachments(std::in_place, std::forward<Arguments>(arguments)...))));
    }

    /// Starts a run whose input `In` is pushed and whose output `Out` is taken. The arguments bind
    /// the other inputs and outputs. Bodies are called by whichever thread calls the feed.
    template <detail::chunked_tag In, detail::chunked_tag Out, detail::run_argument... Arguments>
        requires(!std::is_same_v<std::remove_cvref_t<Arguments>, detail::progress_binding> && ...)
    [[nodiscard]] feed<typename In::element_type, typename Out::element_type>
    start_feed(Arguments&&... arguments) {
        detail::endpoint live;
        live.way = detail::path::caller;
        detail::run_arguments erased =
            eraser::erase(detail::range_binding<diagnostics::input<In>>{live},
                          detail::range_binding<diagnostics::output<Out>>{live}, arguments...);
        return feed<typename In::element_type, typename Out::element_type>(
            detail::box<detail::live_run>(new detail::live_run(
                core_, std::move(erased),
                detail::attachments(std::in_place, std::forward<Arguments>(arguments)...))));
    }

    /// Times chunk sizes, depths, streams, threads and routes on these ranges, keeps the best and
    /// returns it. Options that were given to `build` stay. It calls the bodies many times. Outputs
    /// are overwritten, except that data bound in place, states and partials are left as they were.
    /// @throws error as `run` does, or if a source or sink is bound.
    template <detail::run_argument... Arguments>
    sluice::options tune(const Arguments&... arguments) {
        const detail::run_gate::pass held = core_->gate.enter("tune", "pipeline");
        return detail::tuner(*core_, eraser::erase(arguments...)).tune();
    }

    /// What was chosen for the latest run; before the first, for a long one from pinned memory.
    sluice::options options() const { return core_->state.chosen; }

    /// The plan of the latest run, with the steps that its kinds of memory added.
    plan_description describe() const { return {core_->state.routed->names}; }

private:
    detail::core_ptr core_;
};

} // namespace sluice::inline SLUICE_ABI
