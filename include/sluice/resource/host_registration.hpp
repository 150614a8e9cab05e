#pragma once

#include <sluice/resource/detail/owned.hpp>
#include <sluice/resource/detail/range.hpp>

namespace SLUICE_NAMESPACE {

/// Pins memory that someone else owns, for as long as it lives. Wait for the copies that use the
/// memory before you destroy it. Any thread may make or destroy one.
class host_registration {
public:
    /// Pins `range`. One of const elements may be a read-only mapping.
    /// @throws error if part of the range is pinned already; that part stays pinned.
    template <detail::lasting_range Range>
    explicit host_registration(Range&& range, call_site where = call_site::current()) {
        using element = detail::element_of<Range>;
        const std::size_t bytes = std::size(range) * sizeof(element);
        if (bytes == 0) return;
        void* const first = const_cast<detail::value_of<Range>*>(detail::data_of(range));
        // Writable first: a const view may be of memory that others let the device write, and not
        // every device can pin read-only.
        detail::status result = detail::api::register_host(first, bytes, false);
        if (std::is_const_v<element> && result != detail::status_code::success &&
            result != detail::status_code::already_registered)
            result = detail::api::register_host(first, bytes, true);
        detail::require(result, "registering host memory", where);
        first_ = detail::own<detail::api::unregister_host>(first);
    }

private:
    detail::owned<void*, detail::api::unregister_host> first_;
};

} // namespace SLUICE_NAMESPACE
