#pragma once

#include <sluice/detail/backend/backend.hpp>

#include <stdexcept>
#include <string>

namespace SLUICE_NAMESPACE {

/// A place in the source: as a default argument, the caller's. clang 14 has no source_location.
struct call_site {
    const char* file = ""; ///< The name of the source file; empty if it is not known.
    int line = 0;          ///< The line in it, from 1.

    /// The place of this call, or of the call whose default argument it is.
    SLUICE_DETAIL_TAKES_CALLER
    static constexpr call_site current(const char* file = SLUICE_DETAIL_CALLER_FILE,
                                       int line = SLUICE_DETAIL_CALLER_LINE) noexcept {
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

    /// The `cudaError_t` or `hipError_t`. What sluice itself refuses is 1, an invalid value.
    int code() const noexcept { return code_; }
    /// What sluice was doing, in a few words.
    const char* operation() const noexcept { return operation_; }
    /// The call that failed: yours where sluice knows it.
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
