#pragma once

#include <sluice/io/descriptor.hpp>
#include <sluice/support/arithmetic.hpp>

#include <string>

namespace sluice::inline SLUICE_ABI {

/// For `from<Tag>`: a file or a pipe, from its present position to its end, read straight into
/// pinned slots. Several threads read a large regular file, up to the size that it has when the
/// run begins.
class file_source final : public detail::byte_source {
public:
    /// @throws error if it cannot be opened, or is a directory.
    explicit file_source(const std::string& path) : file_(path, O_RDONLY) { refuse_directory(); }

    /// Reads a descriptor that stays yours, such as `STDIN_FILENO`. Errors call it `name`.
    file_source(int descriptor, std::string name) : file_(descriptor, std::move(name)) {
        refuse_directory();
    }

private:
    void refuse_directory() const {
        if (S_ISDIR(file_.status().st_mode)) file_.fail("read", EISDIR);
    }

    std::size_t read(char* to, std::size_t bytes, const detail::stop_flag& stop) override {
        while (file_.await(POLLIN, stop)) {
            const ssize_t count = ::read(file_.get(), to, bytes);
            if (count >= 0) return static_cast<std::size_t>(count);
            if (errno != EINTR && errno != EAGAIN) file_.fail("read", errno);
        }
        return 0;
    }

    std::size_t seekable_length() override {
        // Small files are read to their end instead: those in /proc and /sys misstate their size.
        const struct stat status = file_.status();
        start_ = S_ISREG(status.st_mode) ? lseek(file_.get(), 0, SEEK_CUR) : -1;
        if (start_ < 0 || status.st_size - start_ < static_cast<off_t>(detail::mib))
            return detail::unknown_length;
        return static_cast<std::size_t>(status.st_size - start_);
    }

    void read_at(char* to, std::size_t offset, std::size_t bytes) override {
        for (std::size_t done = 0; done < bytes;) {
            const ssize_t count = pread(file_.get(), to + done, bytes - done,
                                        start_ + static_cast<off_t>(offset + done));
            if (count > 0)
                done += static_cast<std::size_t>(count);
            else if (count == 0)
                file_.fail("read", "it became shorter during the run");
            else if (errno != EINTR)
                file_.fail("read", errno);
        }
    }

    void skip(std::size_t bytes) override {
        if (lseek(file_.get(), start_ + static_cast<off_t>(bytes), SEEK_SET) < 0)
            file_.fail("seek in", errno);
    }

    detail::descriptor file_;
    off_t start_ = 0;
};

} // namespace sluice::inline SLUICE_ABI
