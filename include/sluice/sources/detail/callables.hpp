#pragma once

// The callables of the user's that a run takes as sources and sinks.

#include <sluice/core/detail/entry.hpp>
#include <sluice/engine/failure.hpp>
#include <sluice/view/detail/byte_stream.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace SLUICE_NAMESPACE::detail {

template <class Callable>
inline constexpr bool is_std_ref =
    !std::is_same_v<std::unwrap_reference_t<std::remove_cv_t<Callable>>,
                    std::remove_cv_t<Callable>>;

/// The user's object, also behind a `std::ref`.
template <class Callable>
const void* identity_of(Callable& callable) noexcept {
    if constexpr (is_std_ref<Callable>)
        return identity_of(callable.get());
    else
        return reinterpret_cast<const void*>(std::addressof(callable));
}

/// A source that is the user's code, and so cannot be rewound. If it gave more than a run
/// delivered, it is refused until its object has changed, as by a reset or by making it anew.
class user_source : public byte_source {
public:
    void begin(source_history& kept) final {
        history_ = is_owned_ ? &own_history_ : &kept;
        if (history_->lost_bytes != 0 && history_->object == object_.data() &&
            history_->state == object_)
            refuse("run",
                   "a source gave %zu bytes that its last run did not deliver, so this run would "
                   "skip them; make the source anew, or bind std::ref(source) to take it as it is",
                   history_->lost_bytes);
        *history_ = {};
        given_ = 0;
        if (is_copyable_) first_state_ = object_;
    }

    void commit(std::size_t delivered, std::string_view) final {
        if (given_ > delivered && !is_taken_as_it_is_)
            // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is only an address.
            *history_ = {given_ - delivered, object_.data(), std::string(object_)};
    }

    /// The user knows of a failure, and may reset what the callable refers to. So it is refused
    /// only if its position is seen to be in the object itself.
    void roll_back() noexcept final {
        if (is_copyable_ && first_state_ != object_) commit(0, {});
    }

protected:
    /// Another thread may be using an object that cannot be copied, such as a queue with a lock.
    template <class Callable>
    void watch(Callable& callable, bool is_owned) noexcept {
        is_owned_ = is_owned;
        is_taken_as_it_is_ = is_std_ref<Callable>;
        is_copyable_ = std::is_copy_constructible_v<Callable>;
        if constexpr (std::is_object_v<Callable>)
            object_ = {reinterpret_cast<const char*>(std::addressof(callable)), sizeof callable};
    }

    std::size_t given_ = 0; ///< Bytes, to the latest run.

private:
    std::string_view object_;
    std::string first_state_;
    source_history own_history_;
    source_history* history_ = nullptr;
    bool is_owned_ = false;
    bool is_taken_as_it_is_ = false;
    bool is_copyable_ = false;
};

// In these two, `Callable` is a reference where the user passed an lvalue.

template <class T, class Callable>
class callable_source final : public user_source {
public:
    explicit callable_source(Callable&& callable) : callable_(std::forward<Callable>(callable)) {
        watch(callable_, !std::is_reference_v<Callable>);
    }

    const void* identity() const noexcept override { return detail::identity_of(callable_); }

    std::size_t read(char* to, std::size_t bytes, const stop_flag&) override {
        const std::span<T> room(reinterpret_cast<T*>(to), bytes / sizeof(T));
        const std::size_t count = call_user([&] { return callable_(std::span<T>(room)); });
        if (count > room.size())
            refuse("run", "a source says that it wrote %zu elements into room for %zu", count,
                   room.size());
        given_ += count * sizeof(T);
        return count * sizeof(T);
    }

private:
    Callable callable_;
};

template <class T, class Callable>
class callable_sink final : public byte_sink {
public:
    explicit callable_sink(Callable&& callable) : callable_(std::forward<Callable>(callable)) {}

    const void* identity() const noexcept override { return detail::identity_of(callable_); }
    bool may_stop() const noexcept override { return returns_flow<Callable, std::span<const T>>; }

    bool write(const char* from, std::size_t bytes, const stop_flag&) override {
        const std::span<const T> elements(reinterpret_cast<const T*>(from), bytes / sizeof(T));
        return call_user([&] { return detail::flow_after(callable_, std::span(elements)); }) !=
               flow::stop;
    }

private:
    Callable callable_;
};

/// The object of a binding whose source gives the numbers of rows, and not the data.
struct row_picker {
    view_maker make_rows;
    std::shared_ptr<byte_source> indices;
    std::size_t width; ///< Of a row, in elements.
    std::size_t index_bytes;
    bool is_signed;
    copy_kernel kernel;
};

} // namespace SLUICE_NAMESPACE::detail
