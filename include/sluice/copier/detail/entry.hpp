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

/// Calls `use` with a view of `given`. That of a plain range is not on the heap.
template <class Given>
void with_view(Given& given, [[maybe_unused]] const char* name,
               [[maybe_unused]] std::size_t element_bytes, [[maybe_unused]] bool is_written,
               callback_ref<void(const view&)> use) {
    if constexpr (typed_view<Given>) {
        view_context context("copy", name, element_bytes, 0, is_written);
        use(*detail::make_view(given, context));
    } else {
        const std::span<char> bytes = detail::bytes_of(given);
        use(memory_view(bytes.data(), bytes.size(), locate(bytes.data(), bytes.size())));
    }
}

} // namespace SLUICE_NAMESPACE::detail
