#pragma once

#include <sluice/io/descriptor.hpp>
#include <sluice/support/arithmetic.hpp>

#include <climits>
#include <csignal>
#include <string>

namespace sluice::detail {

/// While one lives, writing to a closed pipe is an error on this thread, and no signal.
class without_sigpipe {
public:
    without_sigpipe() noexcept {
        sigemptyset(&pipe_);
        sigaddset(&pipe_, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
    }
    without_sigpipe(const without_sigpipe&) = delete;
    without_sigpipe& operator=(const without_sigpipe&) = delete;
    ~without_sigpipe() {
        const timespec at_once{};
        sigtimedwait(&pipe_, nullptr, &at_once);
        pthread_sigmask(SIG_SETMASK, &before_, nullptr);
    }

private:
    sigset_t pipe_{};
    sigset_t before_{};
};

} // namespace sluice::detail

namespace sluice::inline SLUICE_ABI {

/// For `to<Tag>`: a file or a pipe, written straight from pinned slots, with no buffer of its own.
/// A full disk or a closed pipe makes the run throw.
class file_sink final : public detail::byte_sink {
public:
    /// Creates the file, or empties it. @throws error if it cannot be opened.
    explicit file_sink(const std::string& path) : file_(path, O_WRONLY | O_CREAT | O_TRUNC) {}

    /// Writes to a descriptor that stays yours, such as `STDOUT_FILENO`. Errors call it `name`.
    file_sink(int descriptor, std::string name) noexcept : file_(descriptor, std::move(name)) {}

    /// Closes a file that it opened, as its destructor does.
    /// @throws error if the system reports a failed write only now, as network file systems may.
    void close() { file_.close(); }

private:
    void write(const char* from, std::size_t bytes, const detail::stop_flag& stop) override {
        const detail::without_sigpipe quiet;
        // A pipe with room takes PIPE_BUF bytes without blocking, so a failed run need not wait
        // for a reader that has stalled.
        const mode_t kind = file_.status().st_mode;
        const std::size_t most = S_ISFIFO(kind) || S_ISSOCK(kind) ? PIPE_BUF : bytes;
        for (std::size_t done = 0; done < bytes;) {
            if (!file_.await(POLLOUT, stop)) file_.fail("write", ECANCELED);
            const ssize_t count =
                ::write(file_.get(), from + done, detail::lesser(most, bytes - done));
            if (count >= 0)
                done += static_cast<std::size_t>(count);
            else if (errno != EINTR && errno != EAGAIN)
                file_.fail("write", errno);
        }
    }

    detail::descriptor file_;
};

} // namespace sluice::inline SLUICE_ABI
