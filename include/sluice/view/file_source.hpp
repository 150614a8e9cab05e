#pragma once

#include <sluice/view/detail/named_file.hpp>

namespace SLUICE_NAMESPACE {

/// For `from<Tag>`: a file or a pipe, from its present position to its end, read straight into
/// pinned slots. Several threads read a large regular file, up to the size that it has when the
/// run begins. It serves one run at a time.
///
/// After a cancelled run it goes on with the first item that was not delivered. After a failed run
/// a regular file is back where the run began.
class file_source final : public detail::byte_source {
public:
    /// Opens the file at `path`. @throws error if it cannot be opened, or is a directory.
    explicit file_source(const std::string& path) {
        detail::named_file opened{detail::descriptor(), path};
        opened.open(detail::descriptor::mode::reading);
        file_ = std::make_unique<detail::source_file>(std::move(opened));
    }

    /// Reads a descriptor that stays yours, such as `STDIN_FILENO`. Errors call it `name`.
    /// @throws error if it is not open for reading, or is a directory.
    file_source(int descriptor, std::string name)
        : file_(std::make_unique<detail::source_file>(
              detail::named_file{detail::descriptor(descriptor), std::move(name)})) {}

private:
    const detail::source_file& file() const { return *detail::unless_moved(file_, "file_source"); }

    bool is_callback() const noexcept override { return false; }
    detail::file_place place() const override {
        return file().place(detail::descriptor::mode::reading);
    }

    std::size_t read(char* to, std::size_t bytes, const detail::stop_flag& stop) override {
        if (unread_.empty())
            return file().attempt([&] { return file().file.read(to, bytes, stop); });
        const std::size_t count = unread_.copy(to, bytes);
        unread_.erase(0, count);
        return count;
    }

    bool unread(std::string_view bytes) override {
        if (const detail::file_place now = place(); now.inode != 0)
            seek(now.position - bytes.size());
        else
            unread_.insert(0, bytes);
        return true;
    }

    void read_at(char* to, std::size_t position, std::size_t bytes) const override {
        file().attempt([&] { file().file.read_at(to, position, bytes); });
    }

    void seek(std::size_t position) override {
        file().attempt([&] { file().file.seek(position); });
    }

    std::unique_ptr<detail::source_file> file_;
    std::string unread_; ///< Of a pipe.
};

} // namespace SLUICE_NAMESPACE
