#pragma once

#include <sluice/detail/backend/backend.hpp>
#include <sluice/detail/os/process.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Owns a back-end handle. It ignores a failure to destroy it, as happens at runtime shutdown,
/// and leaves it alone in a forked child.
template <class Handle, auto Destroy>
class owned {
public:
    owned() = default;
    explicit owned(Handle handle) noexcept : handle_(handle) {}
    owned(owned&& other) noexcept : handle_(other.release()), maker_(other.maker_) {}
    owned& operator=(owned&& other) noexcept {
        const Handle taken = other.release();
        reset();
        handle_ = taken;
        maker_ = other.maker_;
        return *this;
    }
    ~owned() { reset(); }

    Handle get() const noexcept { return handle_; }
    bool forked() const noexcept { return maker_.forked(); }

    Handle release() noexcept {
        const Handle handle = handle_;
        handle_ = nullptr;
        return handle;
    }

    void reset() noexcept {
        const Handle handle = release();
        if (handle == nullptr || forked()) return;
        const api::cleanup_scope cleanup;
        Destroy(handle);
    }

private:
    Handle handle_ = nullptr;
    process_mark maker_;
};

} // namespace SLUICE_NAMESPACE::detail
