#pragma once

// All that `copier` calls of the engine. Under separate compilation, a user's file sees no more.

#include <sluice/resource/stream.hpp>
#include <sluice/view/detail/typed_view.hpp>

namespace SLUICE_NAMESPACE::detail {

class copy_engine;

SLUICE_DETAIL_ENTRY std::shared_ptr<copy_engine> make_copy_engine(const copy_kernel& kernel);

/// Checks a copy, and makes it.
SLUICE_DETAIL_ENTRY void copy_views(copy_engine& engine, stream_ref on, const view& from,
                                    const view& to, std::size_t element_bytes);

/// The type of a copy's elements: that of the side which has one of its own.
template <class From, class To>
using copied_element = std::remove_const_t<
    viewed_element<std::conditional_t<takes_other_type<viewed_element<To>>, From, To>>>;

template <class From, class To, class T>
concept copies_between = !takes_other_type<T> && view_of<From, T, false> && view_of<To, T, true>;

/// Calls `use` with a view of `given`. That of a plain range is not on the heap.
template <class T, bool Writes, class Given>
void with_view(Given& given, [[maybe_unused]] const char* name,
               callback_ref<void(const view&)> use) {
    if constexpr (typed_view<Given>) {
        typed_context<T, Writes> context({"copy", name, sizeof(T), 0, Writes});
        use(*detail::make_view(given, context));
    } else {
        const std::span<char> bytes = detail::bytes_of(given);
        use(memory_view(bytes.data(), bytes.size(), locate(bytes.data(), bytes.size())));
    }
}

} // namespace SLUICE_NAMESPACE::detail
