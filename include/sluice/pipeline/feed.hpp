#pragma once

#include <sluice/pipeline/live_run.hpp>

#include <span>
#include <type_traits>

namespace sluice::inline SLUICE_ABI {

/// A run that takes its input as it arrives, from `start_feed`. One thread may push while another
/// takes. The run moves on only during calls, and destroying the feed abandons what is in it.
///
/// If the run fails, that call and every later one throws the `error`.
template <detail::element In, detail::element Out>
class feed {
public:
    explicit feed(detail::box<detail::live_run> run) noexcept : run_(std::move(run)) {}
    feed(feed&&) noexcept = default;
    feed& operator=(feed&&) noexcept = default;
    ~feed() {
        if (run_ && run_->forked()) run_.release();
    }

    /// Takes as many leading elements as there is room for, and returns that number.
    [[nodiscard]] std::size_t try_push(std::span<const In> elements) {
        return push(elements, false);
    }

    /// Takes all the elements. While the feed is full, it waits for another thread to `take`.
    void push(std::span<const In> elements) { push(elements, true); }

    /// Sends a part-filled chunk on its way. A broken item or record stays behind, as do items
    /// whose halo has not arrived.
    void flush() { get().flush(false); }

    /// Ends the input. A `push` that is waiting throws, and what it had taken is still delivered.
    /// States are copied out once the last result has been taken.
    void close() { get().flush(true); }

    /// Waits for the next chunk and calls `consume(std::span<const Out>)` with its output.
    /// Returns false instead when the feed is closed and empty.
    template <class Consume>
        requires std::is_invocable_v<Consume&, std::span<const Out>>
    bool take(Consume&& consume) {
        return take(consume, true);
    }

    /// As `take`, but returns false at once if no chunk is complete.
    template <class Consume>
        requires std::is_invocable_v<Consume&, std::span<const Out>>
    bool try_take(Consume&& consume) {
        return take(consume, false);
    }

private:
    std::size_t push(std::span<const In> elements, bool block) {
        const auto* const bytes = reinterpret_cast<const char*>(elements.data());
        return get().push(bytes, elements.size_bytes(), block) / sizeof(In);
    }

    template <class Consume>
    bool take(Consume& consume, bool block) {
        return get().take(
            [&](const char* data, std::size_t bytes) {
                consume(
                    std::span<const Out>(reinterpret_cast<const Out*>(data), bytes / sizeof(Out)));
            },
            block);
    }

    detail::live_run& get() const {
        if (!run_) detail::refuse("feed", "this object has been moved from");
        return *run_;
    }

    detail::box<detail::live_run> run_;
};

} // namespace sluice::inline SLUICE_ABI
