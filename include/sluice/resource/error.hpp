#pragma once

#include <sluice/backend/backend.hpp>
#include <sluice/support/text.hpp>

#include <cstdarg>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace sluice {

/// A place in the source: as a default argument, the caller's. clang 14 has no source_location.
struct call_site {
    const char* file = "";
    int line = 0;

    static constexpr call_site current(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) noexcept {
        return {file, line};
    }
};

/// Every failure that sluice reports at run time.
class error : public std::runtime_error {
public:
    /// `operation` must outlive the error, as a string literal does.
    error(const std::string& message, int code, const char* operation, call_site where = {},
          std::size_t completed_items = 0)
        : std::runtime_error(message), code_(code), operation_(operation), where_(where),
          completed_items_(completed_items) {}

    /// The `cudaError_t` value. What sluice itself refuses is 1, `cudaErrorInvalidValue`.
    int code() const noexcept { return code_; }
    const char* operation() const noexcept { return operation_; }
    call_site where() const noexcept { return where_; }

    /// Whether the device cannot be used again by this process.
    bool is_fatal() const noexcept { return detail::ends_the_context(code_); }

    /// After a failed run, this many leading items of every output are complete.
    std::size_t completed_items() const noexcept { return completed_items_; }

private:
    int code_;
    const char* operation_;
    call_site where_;
    std::size_t completed_items_;
};

} // namespace sluice

namespace sluice::detail::inline SLUICE_ABI {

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

/// Throws an error for bad input. The message says what is wrong, then what to do.
[[noreturn, gnu::format(printf, 2, 3)]] inline void refuse(const char* operation,
                                                           const char* pattern, ...) {
    std::va_list arguments;
    va_start(arguments, pattern);
    const std::string reason = format_list(pattern, arguments);
    va_end(arguments);
    throw error(format("sluice: %s: %s", operation, reason.c_str()), status_code::invalid_value,
                operation);
}

/// `count * size`. The limit leaves room to add and align such sizes without further checks.
inline std::size_t byte_size(std::size_t count, std::size_t size, const char* operation) {
    constexpr std::size_t limit = std::size_t{1} << 52;
    if (size != 0 && count > limit / size)
        refuse(operation, "%zu times %zu bytes overflows the size of any memory; ask for less",
               count, size);
    return count * size;
}

} // namespace sluice::detail::inline SLUICE_ABI

namespace sluice::inline SLUICE_ABI {

/// Turns the result of your own CUDA runtime call into a `sluice::error`.
inline void throw_if_failed(int result, const char* operation = "a CUDA call",
                            call_site where = call_site::current()) {
    if (result == detail::status_code::success) return;
    detail::api::take_last_error();
    detail::throw_status(result, operation, where);
}

} // namespace sluice::inline SLUICE_ABI
