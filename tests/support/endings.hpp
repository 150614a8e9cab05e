#pragma once

// The ways in which a callback can end, and the error that comes of it.

#include <support/testing.hpp>

#include <optional>
#include <thread>

#include <pthread.h>

namespace support {

/// The kind of the `sluice::error` that `action` throws, if any.
template <class Action>
std::optional<sluice::error_kind> kind_thrown_by(Action&& action) {
    try {
        action();
    } catch (const sluice::error& thrown) {
        return thrown.kind();
    }
    return std::nullopt;
}

/// An error of the user's that sluice could mistake for its own.
struct derived_error : sluice::error {
    derived_error() : sluice::error("derived", 1, "a test") {}
};

/// `action` throws an error of kind `callback`, with a `Cause` nested in it.
template <class Cause, class Action>
void expect_nested(Action&& action) {
    try {
        action();
        ADD_FAILURE() << "nothing was thrown";
    } catch (const sluice::error& thrown) {
        EXPECT_EQ(thrown.kind(), sluice::error_kind::callback);
        EXPECT_THROW(std::rethrow_if_nested(thrown), Cause);
    }
}

/// Does `action` on another thread, and returns whether that exited before the action's end.
template <class Action>
bool exits_its_thread(Action&& action) {
    bool returned = false;
    std::thread([&] {
        action();
        returned = true;
    }).join();
    return !returned;
}

} // namespace support

/// The statement throws a `sluice::error` of that kind.
#define EXPECT_KIND(kind, ...)                                                                     \
    EXPECT_EQ(support::kind_thrown_by([&] { __VA_ARGS__; }), sluice::error_kind::kind)
