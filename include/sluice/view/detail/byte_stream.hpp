#pragma once

// Data that is read or written in order, through calls.

#include <sluice/detail/config.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace SLUICE_NAMESPACE::detail {

inline constexpr std::size_t unknown_length = SIZE_MAX;

/// Set when a run is given up, so that a source or sink need not block any longer.
using stop_flag = std::atomic<bool>;

class byte_source {
public:
    virtual ~byte_source() = default;

    /// Reads some bytes, and none only at the end or when stopped.
    virtual std::size_t read(char* to, std::size_t bytes, const stop_flag& stop) = 0;

    /// What remains, if several threads can `read_at` it; else `unknown_length`.
    virtual std::size_t seekable_length() { return unknown_length; }
    virtual void read_at(char* /*to*/, std::size_t /*offset*/, std::size_t /*bytes*/) {}
    /// Says how much a run took through `read_at`.
    virtual void skip(std::size_t /*bytes*/) {}
};

class byte_sink {
public:
    virtual ~byte_sink() = default;
    virtual void write(const char* from, std::size_t bytes, const stop_flag& stop) = 0;
};

} // namespace SLUICE_NAMESPACE::detail
