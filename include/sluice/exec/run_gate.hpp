#pragma once

#include <sluice/resource/error.hpp>
#include <sluice/support/thread.hpp>

#include <atomic>

namespace sluice::detail::inline SLUICE_ABI {

/// Admits one run at a time to a front end's object, and none that could not work.
class run_gate {
public:
    /// Holds the gate until it is destroyed or reset.
    class pass {
    public:
        pass() = default;
        pass(pass&& other) noexcept : gate_(std::exchange(other.gate_, nullptr)) {}
        pass& operator=(pass&& other) noexcept {
            reset();
            gate_ = std::exchange(other.gate_, nullptr);
            return *this;
        }
        ~pass() { reset(); }

        void reset() noexcept {
            if (gate_ != nullptr) gate_->busy_.store(false, std::memory_order_release);
            gate_ = nullptr;
        }

    private:
        friend class run_gate;
        explicit pass(run_gate* gate) noexcept : gate_(gate) {}

        run_gate* gate_ = nullptr;
    };

    /// `what` names the object in messages: "pipeline".
    [[nodiscard]] pass enter(const char* operation, const char* what) {
        if (forked())
            refuse(operation, "this %s was built before a fork, and belongs to the parent process",
                   what);
        if (busy_.exchange(true, std::memory_order_acquire))
            refuse(operation,
                   "this %s is running already; wait for that run to end, or build a second one",
                   what);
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

} // namespace sluice::detail::inline SLUICE_ABI
