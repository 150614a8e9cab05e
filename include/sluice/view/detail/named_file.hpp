#pragma once

#include <sluice/detail/os/descriptor.hpp>
#include <sluice/resource/detail/require.hpp>
#include <sluice/view/detail/byte_stream.hpp>

#include <mutex>
#include <set>

namespace SLUICE_NAMESPACE::detail {

/// An open file, with the name that its errors give.
struct named_file {
    descriptor file;
    std::string path;

    /// Returns `call()`, and turns a failure of the file into an `error`.
    template <class Call>
    decltype(auto) attempt(const Call& call) const {
        try {
            return call();
        } catch (const file_failure& failed) {
            // An error is one line, whatever the name holds.
            std::string shown;
            for (const char letter : path) {
                const auto code = static_cast<unsigned char>(letter);
                shown +=
                    code < 0x20 || code == 0x7f ? format("\\x%02x", code) : std::string(1, letter);
            }
            throw error(error_kind::file,
                        format("sluice: cannot %s '%s': %s", failed.action, shown.c_str(),
                               failed.cause.c_str()),
                        status_code::operating_system, failed.action);
        }
    }

    void open(descriptor::mode purpose, bool direct = false) {
        file = attempt([&] { return descriptor(path, purpose, direct); });
    }

    file_place place_for(descriptor::mode purpose) const {
        const file_status found = attempt([&] { return file.status(purpose); });
        if (!found.is_regular) return {};
        return {found.device, found.inode,
                found.appends && purpose == descriptor::mode::writing ? found.size : found.position,
                found.size};
    }
};

/// The file of a `file_source`. All that live are listed, so that no sink empties one unread.
class source_file final : public named_file, public random_access {
public:
    explicit source_file(named_file opened)
        : named_file(std::move(opened)), opened_at_(place_for(descriptor::mode::reading)) {
        const std::scoped_lock lock(all().mutex);
        all().files.insert(this);
    }
    source_file(const source_file&) = delete;
    source_file& operator=(const source_file&) = delete;

    ~source_file() {
        const std::scoped_lock lock(all().mutex);
        all().files.erase(this);
    }

    file_place place() const override { return place_for(descriptor::mode::reading); }
    std::string name() const override { return path; }
    bool is_direct() const override { return file.is_direct(); }

    void read_at(char* to, std::size_t position, std::size_t bytes) const override {
        attempt([&] { file.read_at(to, position, bytes); });
    }

    void seek(std::size_t position) const override {
        attempt([&] { file.seek(position); });
    }

    static bool any_has_yet_to_read(const file_place& written) {
        const std::scoped_lock lock(all().mutex);
        return std::any_of(all().files.begin(), all().files.end(), [&](const source_file* each) {
            try {
                return each->opened_at_.is_in_file_of(written) &&
                       each->place().position < written.size;
            } catch (const error&) { // Its descriptor was borrowed, and has been closed.
                return false;
            }
        });
    }

private:
    struct registry {
        std::mutex mutex;
        std::set<const source_file*> files;
    };

    /// Never destroyed, since a static source may outlive it.
    static registry& all() {
        static auto* const one = new registry;
        return *one;
    }

    file_place opened_at_;
};

} // namespace SLUICE_NAMESPACE::detail
