#pragma once

#include <sluice/resource/detail/owned.hpp>
#include <sluice/resource/detail/range.hpp>
#include <sluice/resource/error.hpp>

namespace SLUICE_NAMESPACE {

/// Pins memory that someone else owns, for as long as it lives. Wait for the copies that use the
/// memory before you destroy it.
class host_registration {
public:
    /// A range of const elements may be a read-only mapping.
    /// @throws error if part of the range is pinned already; that part stays pinned.
    template <detail::lasting_range Range>
    explicit host_registration(Range&& range, call_site where = call_site::current()) {
        pin(detail::data_of(range), std::size(range) * sizeof(detail::element_of<Range>),
            std::is_const_v<detail::element_of<Range>>, where);
    }

private:
    using owner = detail::owned<void*, detail::api::unregister_host>;

    void pin(const void* memory, std::size_t bytes, bool is_const, call_site where) {
        if (bytes == 0) return;
        void* const first = const_cast<void*>(memory);
        // Writable first: a const view may be of memory that others let the device write, and not
        // every device can pin read-only.
        detail::status result = detail::api::register_host(first, bytes, false);
        if (is_const && result != detail::status_code::success &&
            result != detail::status_code::already_registered)
            result = detail::api::register_host(first, bytes, true);
        detail::require(result, "registering host memory", where);
        first_ = owner(first);
    }

    owner first_;
};

} // namespace SLUICE_NAMESPACE
