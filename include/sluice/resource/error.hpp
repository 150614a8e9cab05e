#pragma once

#include <sluice/detail/backend/backend.hpp>
#include <sluice/detail/support/text.hpp>

#include <stdexcept>

namespace SLUICE_NAMESPACE {

/// A place in the source: as a default argument, the caller's. clang 14 has no source_location.
struct call_site {
    const char* file = "";
    int line = 0;

    static constexpr call_site current(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) noexcept {
        return {file, line};
    }
};

/// What an `error` is about. More kinds may be appended.
enum class error_kind {
    invalid_argument, ///< The call, or the data that it was given, cannot work as it is.
    busy,             ///< The object is in use. The same call can work later.
    out_of_memory,    ///< Device, pinned or ordinary memory, or threads, have run out.
    file,             ///< A file or a pipe failed.
    callback,         ///< Your callback threw. That exception is nested in the error.
    device,           ///< CUDA, the driver or a kernel failed.
};

/// Every failure that sluice reports at run time. Any thread may read it.
class error : public std::runtime_error {
public:
    /// An error of your own, whose kind follows from `code`, a `cudaError_t`. `operation` must
    /// outlive the error, as a string literal does.
    error(const std::string& message, int code, const char* operation, call_site where = {},
          std::size_t completed_items = 0)
        : error(kind_of(code), message, code, operation, where, completed_items) {}

    /// Likewise, of the given `kind`.
    error(error_kind kind, const std::string& message, int code, const char* operation,
          call_site where = {}, std::size_t completed_items = 0)
        : std::runtime_error(message), kind_(kind), code_(code), operation_(operation),
          where_(where), completed_items_(completed_items) {}

    /// What the error is about. A device's failure or lack of memory keeps its kind when it passes
    /// through a callback of yours.
    error_kind kind() const noexcept { return kind_; }

    /// The `cudaError_t` value. What sluice itself refuses is 1, `cudaErrorInvalidValue`.
    int code() const noexcept { return code_; }
    const char* operation() const noexcept { return operation_; }
    call_site where() const noexcept { return where_; }

    /// Whether the device cannot be used again by this process.
    bool is_fatal() const noexcept { return detail::ends_the_context(code_); }

    /// After a failed run, this many leading items of every output are complete.
    std::size_t completed_items() const noexcept { return completed_items_; }

private:
    static error_kind kind_of(int code) noexcept {
        if (code == detail::status_code::out_of_memory) return error_kind::out_of_memory;
        return detail::blames_the_caller(code) ? error_kind::invalid_argument : error_kind::device;
    }

    error_kind kind_;
    int code_;
    const char* operation_;
    call_site where_;
    std::size_t completed_items_;
};

} // namespace SLUICE_NAMESPACE

namespace SLUICE_NAMESPACE::detail {

inline const char* remedy_for(status code) noexcept {
    if (ends_the_context(code))
        return ". The device is unusable until the process restarts; with debug.serial set, the "
               "first error names the stage at fault";
    switch (code) {
    case status_code::no_device:
        return ". No GPU is visible: check nvidia-smi and CUDA_VISIBLE_DEVICES, or link "
               "sluice::host to test without one";
    case status_code::stub_driver:
    case status_code::old_driver:
        return ". The NVIDIA driver is missing, or older than the CUDA Toolkit of this build: "
               "install a newer driver, or link sluice::host to test without a GPU";
    case status_code::not_initialised:
        return ". A forked child cannot use its parent's GPU: fork before the first GPU call";
    case status_code::no_kernel_image:
        return ". Add this GPU's architecture to CMAKE_CUDA_ARCHITECTURES";
    case status_code::already_registered:
        return ". Registered ranges must not overlap: register one range that covers both";
    default: return "";
    }
}

[[noreturn]] inline void throw_status(status code, const char* operation, call_site where) {
    throw error(format("sluice: %s failed at %s:%d: %s (code %d)%s", operation, where.file,
                       where.line, api::describe(code), code, remedy_for(code)),
                code, operation, where);
}

inline void require(status code, const char* operation, call_site where = call_site::current()) {
    if (code != status_code::success) throw_status(code, operation, where);
}

/// For the result of a query: whether the work has finished.
inline bool finished(status code, const char* operation, call_site where = call_site::current()) {
    if (code == status_code::not_ready) return false;
    require(code, operation, where);
    return true;
}

[[noreturn]] inline void refuse_as(error_kind kind, const char* operation,
                                   const std::string& reason) {
    throw error(kind, format("sluice: %s: %s", operation, reason.c_str()),
                status_code::invalid_value, operation);
}

/// Throws an error for bad input. The message says what is wrong, then what to do.
[[noreturn, gnu::format(printf, 2, 3)]] inline void refuse(const char* operation,
                                                           const char* pattern, ...) {
    std::va_list arguments;
    va_start(arguments, pattern);
    const std::string reason = format_list(pattern, arguments);
    va_end(arguments);
    refuse_as(error_kind::invalid_argument, operation, reason);
}

/// What an object holds. @throws error if the object has been moved from.
template <class Owner>
const Owner& unless_moved(const Owner& owner, const char* what) {
    if (!owner) refuse(what, "this object has been moved from");
    return owner;
}

/// `count * size`. The limit leaves room to add and align such sizes without further checks.
inline std::size_t byte_size(std::size_t count, std::size_t size, const char* operation) {
    constexpr std::size_t limit = std::size_t{1} << 52;
    if (size != 0 && count > limit / size)
        refuse(operation, "%zu times %zu bytes overflows the size of any memory; ask for less",
               count, size);
    return count * size;
}

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// Turns the result of your own CUDA runtime call into a `sluice::error`.
inline void throw_if_failed(int result, const char* operation = "a CUDA call",
                            call_site where = call_site::current()) {
    if (result == detail::status_code::success) return;
    detail::api::take_last_error();
    detail::throw_status(result, operation, where);
}

} // namespace SLUICE_NAMESPACE
