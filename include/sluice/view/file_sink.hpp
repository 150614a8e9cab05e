#pragma once

#include <sluice/detail/os/descriptor.hpp>
#include <sluice/detail/support/arithmetic.hpp>
#include <sluice/view/detail/byte_stream.hpp>

namespace SLUICE_NAMESPACE {

/// For `to<Tag>`: a file or a pipe, written straight from pinned slots, with no buffer of its own.
/// A full disk or a closed pipe makes the run throw.
class file_sink final : public detail::byte_sink {
public:
    /// Creates the file, or empties it. @throws error if it cannot be opened.
    explicit file_sink(const std::string& path) : file_(path, detail::descriptor::for_writing) {}

    /// Writes to a descriptor that stays yours, such as `STDOUT_FILENO`. Errors call it `name`.
    file_sink(int descriptor, std::string name) noexcept : file_(descriptor, std::move(name)) {}

    /// Closes a file that it opened, as its destructor does.
    /// @throws error if the system reports a failed write only now, as network file systems may.
    void close() { file_.close(); }

private:
    void write(const char* from, std::size_t bytes, const detail::stop_flag& stop) override {
        file_.write(from, bytes, stop);
    }

    detail::descriptor file_;
};

} // namespace SLUICE_NAMESPACE
