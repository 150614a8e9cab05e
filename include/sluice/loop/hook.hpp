#pragma once

#include <sluice/support/callback.hpp>

#include <type_traits>
#include <utility>

namespace sluice::detail {

template <class Signature>
class hook;

/// A callback that converts from what can be called so, to be a field that users fill by name.
template <class Result, class... Arguments>
class hook<Result(Arguments...)> : public callback<Result(Arguments...)> {
public:
    hook() = default;

    template <class Callable>
        requires(!std::is_same_v<Callable, hook> &&
                 std::is_invocable_r_v<Result, Callable&, Arguments...>)
    hook(Callable callable) : callback<Result(Arguments...)>(std::move(callable)) {}
};

} // namespace sluice::detail
