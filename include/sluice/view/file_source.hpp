#pragma once

#include <sluice/detail/os/descriptor.hpp>
#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/view/detail/byte_stream.hpp>

namespace SLUICE_NAMESPACE {

/// For `from<Tag>`: a file or a pipe, from its present position to its end, read straight into
/// pinned slots. Several threads read a large regular file, up to the size that it has when the
/// run begins.
class file_source final : public detail::byte_source {
public:
    /// @throws error if it cannot be opened, or is a directory.
    explicit file_source(const std::string& path) : file_(path, detail::descriptor::for_reading) {
        file_.refuse_directory();
    }

    /// Reads a descriptor that stays yours, such as `STDIN_FILENO`. Errors call it `name`.
    file_source(int descriptor, std::string name) : file_(descriptor, std::move(name)) {
        file_.refuse_directory();
    }

private:
    std::size_t read(char* to, std::size_t bytes, const detail::stop_flag& stop) override {
        return file_.read(to, bytes, stop);
    }

    std::size_t seekable_length() override {
        // Small files are read to their end instead: those in /proc and /sys misstate their size.
        const std::size_t length = file_.remaining_length(start_);
        return length < detail::mib ? detail::unknown_length : length;
    }

    void read_at(char* to, std::size_t offset, std::size_t bytes) override {
        file_.read_at(to, start_ + offset, bytes);
    }
    void skip(std::size_t bytes) override { file_.seek(start_ + bytes); }

    detail::descriptor file_;
    std::size_t start_ = 0;
};

} // namespace SLUICE_NAMESPACE
