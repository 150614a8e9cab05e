#pragma once

#include <sluice/view/detail/named_file.hpp>

namespace SLUICE_NAMESPACE {

/// For `to<Tag>`: a file or a pipe, written straight from pinned slots, with no buffer of its own.
/// A full disk or a closed pipe makes the run throw. It serves one run at a time.
class file_sink final : public detail::byte_sink {
public:
    /// Creates the file at `path`, or empties it. A file that a `file_source` has yet to read is
    /// emptied only when this sink is first run or closed, and not if a run is refused for binding
    /// both.
    /// @throws error if it cannot be opened.
    explicit file_sink(const std::string& path)
        : file_{detail::descriptor(), path}, replaces_(true) {
        file_.open(detail::descriptor::mode::writing);
        is_due_to_empty_ = place().size != 0;
        if (!detail::source_file::any_has_yet_to_read(place())) empty_if_due();
    }

    /// Writes to a descriptor that stays yours, such as `STDOUT_FILENO`. Errors call it `name`.
    file_sink(int descriptor, std::string name) noexcept
        : file_{detail::descriptor(descriptor), std::move(name)} {}

    /// Takes over the file of `other`.
    file_sink(file_sink&& other) noexcept { *this = std::move(other); }

    /// Exchanges files with `other`.
    file_sink& operator=(file_sink&& other) noexcept {
        std::swap(file_, other.file_);
        std::swap(replaces_, other.replaces_);
        std::swap(is_due_to_empty_, other.is_due_to_empty_);
        std::swap(was_refused_, other.was_refused_);
        return *this;
    }

    ~file_sink() override {
        try {
            close();
        } catch (const error&) { // ignored: who wants to know calls `close`.
        }
    }

    /// Closes a file that it opened, as its destructor does.
    /// @throws error if the system reports a failed write only now, as network file systems may.
    void close() {
        if (!was_refused_) empty_if_due();
        file_.attempt([&] { file_.file.close(); });
    }

private:
    void empty_if_due() {
        if (std::exchange(is_due_to_empty_, false)) file_.attempt([&] { file_.file.truncate(); });
    }

    detail::file_place place() const override {
        detail::file_place found = file_.place_for(detail::descriptor::mode::writing);
        found.replaces = replaces_ && found.position == 0;
        return found;
    }

    void admit(bool begins) override {
        was_refused_ = !begins;
        if (begins) empty_if_due();
    }

    bool write(const char* from, std::size_t bytes, const detail::stop_flag& stop) override {
        file_.attempt([&] { file_.file.write(from, bytes, stop); });
        return true;
    }

    detail::named_file file_{detail::descriptor(), {}};
    bool replaces_ = false;
    bool is_due_to_empty_ = false;
    bool was_refused_ = false;
};

} // namespace SLUICE_NAMESPACE
