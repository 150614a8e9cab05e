#pragma once

#include <sluice/view/detail/named_file.hpp>
#include <sluice/view/file_window.hpp>

namespace SLUICE_NAMESPACE {

/// For `file_source`. Fields are only ever appended.
struct file_options {
    /// Reads past the page cache, at any offset and length, unless the file system refuses that.
    /// It may be faster for a large file that is not cached, and is slower for one that is.
    bool direct = false;
};

/// For `from<Tag>`: a file or a pipe, from its present position to its end, read straight into
/// pinned slots. Several threads read a large regular file, up to the size that it has when the
/// run begins. It serves one run at a time.
///
/// After a cancelled run it goes on with the first item that was not delivered. After a failed run
/// a regular file is back where the run began.
class file_source final : public detail::byte_source {
public:
    /// Opens the file at `path`. @throws error if it cannot be opened, or is a directory.
    explicit file_source(const std::string& path, const file_options& options = {}) {
        detail::named_file opened{detail::descriptor(), path};
        opened.open(detail::descriptor::mode::reading, options.direct);
        file_ = std::make_unique<detail::source_file>(std::move(opened));
    }

    /// Reads a descriptor that stays yours, such as `STDIN_FILENO`. Errors call it `name`.
    /// @throws error if it is not open for reading, or is a directory.
    file_source(int descriptor, std::string name)
        : file_(std::make_unique<detail::source_file>(
              detail::named_file{detail::descriptor(descriptor), std::move(name)})) {}

    /// A view of `bytes` of the file from `offset` on, which leaves the file's position alone. Any
    /// number of runs and copies may read windows at once. Each refuses one that is past the end.
    file_window window(std::size_t offset, std::size_t bytes) const& {
        return {*file(), offset, bytes};
    }

    /// A temporary would be closed before its window is read.
    file_window window(std::size_t offset, std::size_t bytes) const&& = delete;

    /// The size of a regular file now, and 0 for anything else.
    std::size_t size_bytes() const { return file()->place().size; }

private:
    const detail::source_file* file() const override {
        return detail::unless_moved(file_, "file_source").get();
    }

    std::size_t read(char* to, std::size_t bytes, const detail::stop_flag& stop) override {
        if (unread_.empty())
            return file()->attempt([&] { return file()->file.read(to, bytes, stop); });
        const std::size_t count = unread_.copy(to, bytes);
        unread_.erase(0, count);
        return count;
    }

    bool unread(std::string_view bytes) override {
        if (const detail::file_place now = file()->place(); now.inode != 0)
            file()->seek(now.position - bytes.size());
        else
            unread_.insert(0, bytes);
        return true;
    }

    std::unique_ptr<detail::source_file> file_;
    std::string unread_; ///< Of a pipe.
};

} // namespace SLUICE_NAMESPACE
