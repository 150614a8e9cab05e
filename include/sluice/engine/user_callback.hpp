#pragma once

#include <sluice/detail/support/callback.hpp>
#include <sluice/engine/failure.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Calls the user's code. What that throws comes out nested in an `error` of kind `callback`.
template <class Call>
decltype(auto) call_user(const Call& call) {
    try {
        return call();
    } catch (...) {
        if (thread_is_exiting()) throw;
        throw_nested(error_kind::callback);
    }
}

template <class Signature>
class user_callback;

/// A callable of the user's, which is called through `call_user`.
template <class Result, class... Arguments>
class user_callback<Result(Arguments...)> {
public:
    user_callback() = default;

    /// Implicit, to be a field that users fill by name.
    template <class Callable>
        requires(!std::is_same_v<Callable, user_callback> &&
                 std::is_invocable_r_v<Result, Callable&, Arguments...>)
    user_callback(Callable callable) : call_(std::move(callable)) {}

    explicit operator bool() const noexcept { return static_cast<bool>(call_); }

    Result operator()(Arguments... arguments) const {
        return call_user([&] { return call_(std::forward<Arguments>(arguments)...); });
    }

private:
    callback<Result(Arguments...)> call_;
};

} // namespace SLUICE_NAMESPACE::detail
