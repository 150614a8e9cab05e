#pragma once

namespace sluice::detail {

/// Owns one heap object. <memory>, for std::unique_ptr, adds half a second to every nvcc run.
template <class T>
class box {
public:
    box() = default;
    explicit box(T* object) noexcept : object_(object) {}
    box(box&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }
    box& operator=(box&& other) noexcept {
        T* const taken = other.object_;
        other.object_ = nullptr;
        delete object_;
        object_ = taken;
        return *this;
    }
    ~box() { delete object_; }

    /// Gives up the object without destroying it.
    T* release() noexcept {
        T* const object = object_;
        object_ = nullptr;
        return object;
    }

    explicit operator bool() const noexcept { return object_ != nullptr; }
    T* get() const noexcept { return object_; }
    T* operator->() const noexcept { return object_; }
    T& operator*() const noexcept { return *object_; }

private:
    T* object_ = nullptr;
};

} // namespace sluice::detail
