#pragma once

#include <type_traits>
#include <utility>

namespace sluice::detail {

template <class Signature>
class callback;

/// An erased callable that may be move-only, which std::function does not allow.
template <class Result, class... Arguments>
class callback<Result(Arguments...)> {
public:
    callback() = default;

    template <class Callable>
        requires(!std::is_same_v<Callable, callback>)
    explicit callback(Callable callable)
        : object_(static_cast<void*>(new Callable(std::move(callable)))), call_(&call<Callable>),
          destroy_(&destroy<Callable>) {}

    callback(callback&& other) noexcept { *this = std::move(other); }
    callback& operator=(callback&& other) noexcept {
        void* const taken = other.object_;
        other.object_ = nullptr;
        if (object_ != nullptr) destroy_(object_);
        object_ = taken;
        call_ = other.call_;
        destroy_ = other.destroy_;
        return *this;
    }
    ~callback() {
        if (object_ != nullptr) destroy_(object_);
    }

    explicit operator bool() const noexcept { return object_ != nullptr; }
    Result operator()(Arguments... arguments) const {
        return call_(object_, static_cast<Arguments&&>(arguments)...);
    }

private:
    template <class Callable>
    static Result call(void* object, Arguments... arguments) {
        return static_cast<Result>(
            (*static_cast<Callable*>(object))(static_cast<Arguments&&>(arguments)...));
    }
    template <class Callable>
    static void destroy(void* object) noexcept {
        delete static_cast<Callable*>(object);
    }

    void* object_ = nullptr;
    Result (*call_)(void*, Arguments...) = nullptr;
    void (*destroy_)(void*) noexcept = nullptr;
};

} // namespace sluice::detail
