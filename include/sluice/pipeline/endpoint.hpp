#pragma once

// A run's arguments, with the types gone.

#include <sluice/backend/backend.hpp>
#include <sluice/pipeline/options.hpp>
#include <sluice/support/callback.hpp>
#include <sluice/support/list.hpp>
#include <sluice/trace/recorder.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sluice::detail::inline SLUICE_ABI {

inline constexpr std::size_t unknown_length = SIZE_MAX;

/// Set when a run is given up, so that a source or sink need not block any longer.
using stop_flag = std::atomic<bool>;

/// What a binding owns, such as a lambda that was passed as a temporary.
class attachment {
public:
    virtual ~attachment() = default;
};

class byte_source : public attachment {
public:
    /// Reads some bytes, and none only at the end or when stopped.
    virtual std::size_t read(char* to, std::size_t bytes, const stop_flag& stop) = 0;

    /// What remains, if several threads can `read_at` it; else `unknown_length`.
    virtual std::size_t seekable_length() { return unknown_length; }
    virtual void read_at(char* /*to*/, std::size_t /*offset*/, std::size_t /*bytes*/) {}
    /// Says how much a run took through `read_at`.
    virtual void skip(std::size_t /*bytes*/) {}
};

class byte_sink : public attachment {
public:
    virtual void write(const char* from, std::size_t bytes, const stop_flag& stop) = 0;
};

/// How a chunked buffer meets its binding.
enum class path : unsigned char {
    unbound,
    pinned,     ///< A copy engine and the host can both reach it.
    device,     ///< Only a copy engine can.
    staged,     ///< Only the host can: pageable memory, or a file of known length.
    sequential, ///< A source or a sink.
    caller,     ///< A live feed's user fills or drains the slot.
};

/// One binding.
struct endpoint {
    char* data = nullptr;
    std::size_t bytes = 0;
    std::size_t pitch_bytes = 0; ///< 0 where items lie side by side.
    byte_source* source = nullptr;
    byte_sink* sink = nullptr;
    std::size_t* written = nullptr; ///< Gets the number of elements given to an output.
    path way = path::unbound;
    location where{};

    bool is_memory() const noexcept { return bytes != 0 && source == nullptr; }
    bool has_length() const noexcept { return way != path::unbound && way < path::sequential; }
};

class run_state;
class chunk_reader;

struct run_arguments {
    list<endpoint> inputs{}; ///< In the order of the pipeline's type.
    list<endpoint> outputs{};
    list<native_event> after{};
    const callback<void(const progress&)>* on_progress = nullptr;
    recorder* trace = nullptr;
    /// Set by a source's binding, so that programs without one compile no reader.
    chunk_reader* (*make_reader)(run_state&) = nullptr;
    std::size_t passes = 0;        ///< A schedule's, which has no items.
    bool count_as_overlap = false; ///< The tuner stands in for outputs that overlap inputs.
};

} // namespace sluice::detail::inline SLUICE_ABI
