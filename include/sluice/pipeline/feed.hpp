#pragma once

#include <sluice/pipeline/detail/entry.hpp>

namespace SLUICE_NAMESPACE {

/// A run that takes its input as it arrives, from `pipeline::start_feed`. One thread may push while
/// another takes. The run moves on only during calls, and destroying the feed abandons what is in
/// it.
///
/// The run's own stages and callbacks may call `close` and `cancel`, which then take effect at the
/// next call from outside. Their other calls are refused.
///
/// If the run fails, that call and every later one throws the `error`.
template <detail::element In, detail::element Out>
class feed {
public:
    /// @private
    explicit feed(detail::process_ptr<detail::feed_handle> run) noexcept : run_(std::move(run)) {}

    /// Takes as many leading elements as there is room for, and returns that number. It never
    /// waits.
    /// @throws error if the feed is closed.
    [[nodiscard]] std::size_t try_push(std::span<const In> elements) {
        return push(elements, false);
    }

    /// Takes all the elements. While the feed is full, it waits for another thread to `take`.
    /// @throws error if the feed is closed, or is full while this thread is inside `take`.
    void push(std::span<const In> elements) { push(elements, true); }

    /// Sends a part-filled chunk on its way. A broken item or record stays behind, as do items
    /// whose halo has not arrived.
    void flush() { get().flush(); }

    /// Ends the input. A `push` that is waiting throws, and what it had taken is still delivered.
    /// States are copied out once the last result has been taken; if that has happened already,
    /// this waits for them. If the input ends in a broken item, the whole ones are delivered first,
    /// and then the feed fails.
    void close() { get().close(); }

    /// Ends both sides: `push` throws and `take` returns false, also where they are waiting.
    /// Results that were not taken are dropped, and no state is copied out. It waits for the work
    /// in flight, frees the pipeline, and throws no error of the run's, so it suits a handler.
    void cancel() { get().cancel(); }

    /// Waits for the next chunk and calls `consume(std::span<const Out>)` with its output.
    /// Returns false instead when the feed is closed and empty. If `consume` throws, so does this,
    /// and the next call gives the same chunk.
    template <class Consume>
        requires std::is_invocable_v<Consume&, std::span<const Out>>
    bool take(Consume&& consume) {
        return take(consume, true);
    }

    /// As `take`, but returns false at once if no chunk is complete. The last chunk of a closed
    /// feed counts as complete when the whole run is.
    template <class Consume>
        requires std::is_invocable_v<Consume&, std::span<const Out>>
    bool try_take(Consume&& consume) {
        return take(consume, false);
    }

private:
    std::size_t push(std::span<const In> elements, bool block) {
        return get().push({reinterpret_cast<const char*>(elements.data()), elements.size_bytes()},
                          block) /
               sizeof(In);
    }

    template <class Consume>
    bool take(Consume& consume, bool block) {
        const auto typed = [&](std::span<const char> bytes) {
            consume(std::span<const Out>(reinterpret_cast<const Out*>(bytes.data()),
                                         bytes.size() / sizeof(Out)));
        };
        return get().take(typed, block);
    }

    detail::feed_handle& get() const { return *detail::unless_moved(run_, "feed"); }

    detail::process_ptr<detail::feed_handle> run_;
};

} // namespace SLUICE_NAMESPACE
