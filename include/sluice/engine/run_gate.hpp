#pragma once

#include <sluice/detail/os/process.hpp>
#include <sluice/resource/detail/require.hpp>

#include <atomic>
#include <memory>

namespace SLUICE_NAMESPACE::detail {

/// Admits one run at a time to a front end's object, and none that could not work.
class run_gate {
public:
    struct opener {
        void operator()(run_gate* gate) const noexcept {
            gate->busy_.store(false, std::memory_order_release);
        }
    };

    /// Holds the gate until it is destroyed or reset.
    using pass = std::unique_ptr<run_gate, opener>;

    /// `what` names the object in messages: "pipeline".
    [[nodiscard]] pass enter(const char* operation, const char* what) {
        if (forked())
            refuse(operation, "this %s was built before a fork, and belongs to the parent process",
                   what);
        if (busy_.exchange(true, std::memory_order_acquire))
            refuse_as(
                error_kind::busy, operation,
                format(
                    "this %s is running already; wait for that run to end, or build a second one",
                    what));
        pass held(this);
        if (fatal_ != status_code::success)
            throw error(format("sluice: %s: this %s cannot run again after %s (code %d)%s",
                               operation, what, api::describe(fatal_), fatal_, remedy_for(fatal_)),
                        fatal_, operation);
        return held;
    }

    /// Called by the holder with the result of draining: a fatal one closes the gate for good.
    void note_result(status result) noexcept {
        if (ends_the_context(result)) fatal_ = result;
    }

    bool forked() const noexcept { return maker_.forked(); }

private:
    std::atomic<bool> busy_{false};
    status fatal_ = status_code::success;
    process_mark maker_;
};

} // namespace SLUICE_NAMESPACE::detail
