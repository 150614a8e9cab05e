#pragma once

#include <sluice/pipeline/endpoint.hpp>
#include <sluice/resource/error.hpp>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sluice::detail::inline SLUICE_ABI {

/// An open file, with the name that its errors give.
class descriptor {
public:
    descriptor(const std::string& path, int flags) : name_(path), owns_(true) {
        if (path.find('\0') != std::string::npos) fail("open", EINVAL);
        do {
            number_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
        } while (number_ < 0 && errno == EINTR);
        if (number_ < 0) fail("open", errno);
    }

    /// It is not closed.
    descriptor(int borrowed, std::string name) noexcept
        : name_(std::move(name)), number_(borrowed) {}

    descriptor(descriptor&& other) noexcept { *this = std::move(other); }
    descriptor& operator=(descriptor&& other) noexcept {
        std::swap(name_, other.name_);
        std::swap(number_, other.number_);
        std::swap(owns_, other.owns_);
        return *this;
    }
    ~descriptor() {
        if (owns_ && number_ >= 0) ::close(number_);
    }

    int get() const noexcept { return number_; }

    struct stat status() const {
        struct stat found = {};
        if (fstat(number_, &found) != 0) fail("examine", errno);
        return found;
    }

    /// Waits for `events`, and returns false instead once `stop` is set.
    bool await(short events, const stop_flag& stop) const {
        constexpr int look_at_stop_ms = 20;
        while (!stop.load()) {
            pollfd watched{number_, events, 0};
            const int ready = poll(&watched, 1, look_at_stop_ms);
            if (ready > 0) return true;
            if (ready < 0 && errno != EINTR) fail("wait for", errno);
        }
        return false;
    }

    void close() {
        if (owns_ && number_ >= 0 && ::close(std::exchange(number_, -1)) != 0 && errno != EINTR)
            fail("close", errno);
    }

    [[noreturn]] void fail(const char* action, int cause) const {
        fail(action, std::generic_category().message(cause).c_str());
    }

    [[noreturn]] void fail(const char* action, const char* cause) const {
        // An error is one line, whatever the name holds.
        std::string shown;
        for (const char letter : name_) {
            const auto code = static_cast<unsigned char>(letter);
            if (code < 0x20 || code == 0x7f)
                shown += format("\\x%02x", code);
            else
                shown += letter;
        }
        throw error(format("sluice: cannot %s '%s': %s", action, shown.c_str(), cause),
                    status_code::operating_system, action);
    }

private:
    std::string name_;
    int number_ = -1;
    bool owns_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
