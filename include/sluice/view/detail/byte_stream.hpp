#pragma once

// Data that is read or written in order, through calls.

#include <sluice/detail/os/streaming_copy.hpp>

#include <atomic>
#include <string>
#include <string_view>

namespace SLUICE_NAMESPACE::detail {

inline constexpr std::size_t unknown_length = SIZE_MAX;

/// Set when a run is given up, so that a source or sink need not block any longer.
using stop_flag = std::atomic<bool>;

/// Where in a regular file a source or sink is. All is 0 for anything else.
struct file_place {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::size_t position = 0;
    std::size_t size = 0;
    bool replaces =
        false; ///< A sink that has emptied the file, or is about to, and has written nothing.

    bool is_in_file_of(const file_place& other) const noexcept {
        return inode != 0 && inode == other.inode && device == other.device;
    }
};

/// Data that any number of threads can reach at any position by calls.
class random_access {
public:
    virtual void read_at(char* to, std::size_t position, std::size_t bytes) const = 0;

    /// Fills a slot, or if this is an output, empties it.
    virtual void stage_at(char* slot, std::size_t position, std::size_t bytes, store_kind) const {
        read_at(slot, position, bytes);
    }

    // Of a file.
    virtual bool is_direct() const { return false; }
    virtual file_place place() const { return {}; }
    virtual std::string name() const { return {}; }
    virtual void seek(std::size_t /*position*/) const {}

protected:
    ~random_access() = default;
};

class byte_source {
public:
    virtual ~byte_source() = default;

    /// Reads some bytes, and none only at the end or when stopped.
    virtual std::size_t read(char* to, std::size_t bytes, const stop_flag& stop) = 0;

    /// Null if it is the user's code, which may share state with another source's.
    virtual const random_access* file() const { return nullptr; }

    /// Takes back the last bytes that were read, to give them again. False if it cannot.
    virtual bool unread(std::string_view /*bytes*/) { return false; }
};

class byte_sink {
public:
    virtual ~byte_sink() = default;
    /// Returns whether the run is to go on.
    virtual bool write(const char* from, std::size_t bytes, const stop_flag& stop) = 0;
    virtual file_place place() const { return {}; }

    /// Says whether a run with this sink begins, or is refused for the sake of its file.
    virtual void admit(bool /*begins*/) {}
};

} // namespace SLUICE_NAMESPACE::detail
