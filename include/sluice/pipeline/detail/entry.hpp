#pragma once

// All that the typed front of a pipeline calls of the rest. Under separate compilation, a user's
// file sees no more than this.

#include <sluice/detail/os/process.hpp>
#include <sluice/detail/plan/named_plan.hpp>
#include <sluice/pipeline/detail/declare/run_arguments.hpp>
#include <sluice/pipeline/detail/declare/spec.hpp>
#include <sluice/trace/plan_description.hpp>

namespace SLUICE_NAMESPACE::detail {

class core;

/// A run on a thread of its own.
class run_handle {
public:
    virtual ~run_handle() = default;
    virtual run_report wait() = 0;
    virtual bool has_ended() const noexcept = 0;
    virtual void cancel() = 0;
    virtual event_ref completion() = 0;
};

/// A run whose user fills and empties the slots.
class feed_handle {
public:
    virtual ~feed_handle() = default;
    /// Returns how many bytes it took: all of them if it may `block`.
    virtual std::size_t push(std::span<const char> bytes, bool block) = 0;
    virtual void flush() = 0;
    virtual void close() = 0;
    virtual void cancel() = 0;
    /// False if there is no output now or, if it may `block`, ever.
    virtual bool take(callback_ref<void(std::span<const char>)> consume, bool block) = 0;
};

/// Leaves an object alone in a forked child, which has none of the threads that it would wait for.
struct delete_unless_forked {
    process_mark maker;

    template <class T>
    void operator()(T* object) const noexcept {
        if (!maker.forked()) delete object;
    }
};

template <class T>
using process_ptr = std::unique_ptr<T, delete_unless_forked>;

SLUICE_DETAIL_ENTRY std::shared_ptr<core> build_core(pipeline_spec spec, const options& wanted);
/// The plan for pinned memory. It makes no call to the back end.
SLUICE_DETAIL_ENTRY plan_description describe_spec(pipeline_spec spec);
SLUICE_DETAIL_ENTRY plan_description latest_plan(const core& built);
SLUICE_DETAIL_ENTRY options latest_options(const core& built);

// Each shares the core, which a callback may then let go of.
SLUICE_DETAIL_ENTRY run_report run_core(std::shared_ptr<core> built, const run_arguments& given);
SLUICE_DETAIL_ENTRY options tune_core(std::shared_ptr<core> built, run_arguments given);
SLUICE_DETAIL_ENTRY process_ptr<run_handle> start_background_run(std::shared_ptr<core> built,
                                                                 run_arguments given);
SLUICE_DETAIL_ENTRY process_ptr<feed_handle> start_live_run(std::shared_ptr<core> built,
                                                            run_arguments given);

} // namespace SLUICE_NAMESPACE::detail
