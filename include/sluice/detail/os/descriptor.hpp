#pragma once

#include <sluice/detail/os/thread.hpp>
#include <sluice/resource/detail/require.hpp>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace SLUICE_NAMESPACE::detail {

/// An open file, with the name that its errors give.
class descriptor {
public:
    static constexpr int for_reading = O_RDONLY;
    static constexpr int for_writing = O_WRONLY | O_CREAT | O_TRUNC;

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

    void refuse_directory() const {
        if (S_ISDIR(status().st_mode)) fail("read", EISDIR);
    }

    /// Reads some bytes, and none only at the end or when stopped.
    std::size_t read(char* to, std::size_t bytes, const std::atomic<bool>& stop) const {
        while (await(POLLIN, stop)) {
            const ssize_t count = ::read(number_, to, bytes);
            if (count >= 0) return static_cast<std::size_t>(count);
            if (errno != EINTR && errno != EAGAIN) fail("read", errno);
        }
        return 0;
    }

    /// What a regular file has behind its `position`, and 0 for anything else.
    std::size_t remaining_length(std::size_t& position) const {
        const struct stat found = status();
        const off_t at = S_ISREG(found.st_mode) ? lseek(number_, 0, SEEK_CUR) : -1;
        position = static_cast<std::size_t>(at);
        return at < 0 || at > found.st_size ? 0 : static_cast<std::size_t>(found.st_size - at);
    }

    void read_at(char* to, std::size_t offset, std::size_t bytes) const {
        for (std::size_t done = 0; done < bytes;) {
            const ssize_t count =
                pread(number_, to + done, bytes - done, static_cast<off_t>(offset + done));
            if (count == 0) fail("read", "it became shorter during the run");
            if (count < 0 && errno != EINTR) fail("read", errno);
            if (count > 0) done += static_cast<std::size_t>(count);
        }
    }

    void seek(std::size_t position) const {
        if (lseek(number_, static_cast<off_t>(position), SEEK_SET) < 0) fail("seek in", errno);
    }

    /// A closed pipe is an error, and no signal.
    void write(const char* from, std::size_t bytes, const std::atomic<bool>& stop) const {
        sigset_t broken_pipe;
        sigemptyset(&broken_pipe);
        sigaddset(&broken_pipe, SIGPIPE);
        const signal_block quiet(broken_pipe);
        // A pipe with room takes PIPE_BUF bytes without blocking, so a failed run need not wait
        // for a reader that has stalled.
        const mode_t kind = status().st_mode;
        const std::size_t most = S_ISFIFO(kind) || S_ISSOCK(kind) ? PIPE_BUF : bytes;
        for (std::size_t done = 0; done < bytes;) {
            if (!await(POLLOUT, stop)) fail("write", ECANCELED);
            const ssize_t count = ::write(number_, from + done, std::min(most, bytes - done));
            const int cause = count < 0 ? errno : 0;
            const timespec at_once{};
            if (cause == EPIPE) sigtimedwait(&broken_pipe, nullptr, &at_once);
            if (cause != 0 && cause != EINTR && cause != EAGAIN) fail("write", cause);
            if (count > 0) done += static_cast<std::size_t>(count);
        }
    }

    void close() {
        if (owns_ && number_ >= 0 && ::close(std::exchange(number_, -1)) != 0 && errno != EINTR)
            fail("close", errno);
    }

private:
    struct stat status() const {
        struct stat found = {};
        if (fstat(number_, &found) != 0) fail("examine", errno);
        return found;
    }

    /// Waits for `events`, and returns false instead once `stop` is set.
    bool await(short events, const std::atomic<bool>& stop) const {
        constexpr int look_at_stop_ms = 20;
        while (!stop.load()) {
            pollfd watched{number_, events, 0};
            const int ready = poll(&watched, 1, look_at_stop_ms);
            if (ready > 0) return true;
            if (ready < 0 && errno != EINTR) fail("wait for", errno);
        }
        return false;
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
        throw error(error_kind::file,
                    format("sluice: cannot %s '%s': %s", action, shown.c_str(), cause),
                    status_code::operating_system, action);
    }

    std::string name_;
    int number_ = -1;
    bool owns_ = false;
};

} // namespace SLUICE_NAMESPACE::detail
