#pragma once

#include <sluice/plan/named_plan.hpp>
#include <sluice/resource/error.hpp>
#include <sluice/resource/stream.hpp>

#include <cstddef>
#include <exception>

namespace sluice::detail::inline SLUICE_ABI {

/// Waits for a stream on the way out of a failure, so that nothing runs after the throw.
inline status drain(native_stream stream) noexcept {
    const api::cleanup_scope cleanup;
    return api::sync_stream(stream);
}

/// The first cause of a failed run, and where it struck.
class failure {
public:
    explicit operator bool() const noexcept { return static_cast<bool>(cause_); }

    /// Keeps `cause` unless there is an earlier one. `step` is `none` outside any step.
    void note(const std::exception_ptr& cause, int step = none, std::size_t pass = 0) noexcept {
        if (cause_) return;
        cause_ = cause;
        step_ = step;
        pass_ = pass;
    }

    /// Throws one `error` that names the step. A cause that is not sluice's is nested in it.
    [[noreturn]] void raise(const named_plan& names, std::size_t completed_items) const {
        const std::string place =
            step_ == none
                ? std::string()
                : format(" [in %s, %s %zu]", names.steps[step_].name.c_str(), names.pass, pass_);
        try {
            std::rethrow_exception(cause_);
        } catch (const error& own) {
            // A kernel's fault reaches the host at some later call, which is not its cause.
            const char* const caveat =
                own.is_fatal() && !exact_ && step_ != none
                    ? " (where it was noticed; an earlier step may be at fault)"
                    : "";
            throw error(format("%s%s%s", own.what(), place.c_str(), caveat), own.code(),
                        own.operation(), own.where(), completed_items);
        } catch (const std::exception& foreign) {
            raise_nested(foreign.what(), place, completed_items);
        } catch (...) {
            raise_nested("an exception that is no std::exception", place, completed_items);
        }
    }

    /// Says that each step is waited for, so a fault is noticed in the step that caused it.
    void set_exact(bool exact) noexcept { exact_ = exact; }

private:
    struct nesting_error : error, std::nested_exception {
        using error::error;
    };

    [[noreturn]] static void raise_nested(const char* what, const std::string& place,
                                          std::size_t completed_items) {
        throw nesting_error(format("sluice: %s%s", what, place.c_str()), status_code::unknown,
                            "a callback", {}, completed_items);
    }

    std::exception_ptr cause_;
    int step_ = none;
    std::size_t pass_ = 0;
    bool exact_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
