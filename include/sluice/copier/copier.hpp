#pragma once

#include <sluice/copier/detail/entry.hpp>

namespace SLUICE_NAMESPACE {

/// A faster `cudaMemcpyAsync`, for ranges and views in any memory. It keeps 32 MiB of pinned slots,
/// through which all cores stage pageable memory and files. Any number of threads may share one,
/// on streams of any device.
class copier {
public:
    /// Pins the slots. Leave out `kernel`. @throws error if that fails, or there is no GPU.
    explicit(false)
        copier(const detail::copy_kernel& kernel = detail::api::copy_kernel_for<copier>())
        : engine_(detail::make_copy_engine(kernel)) {}
    /// Takes over the slots of `other`, whose `copy` then throws `error`.
    copier(copier&& other) noexcept = default;
    /// Waits for the copies that use this one's slots, and takes over those of `other`.
    copier& operator=(copier&& other) noexcept = default;

    /// Copies `from` to `to` in the order of `on`. Each is a contiguous range or a view, and they
    /// have the same number of elements of one type.
    ///
    /// Pageable memory, files, lists and indices are read or written during the call. Pinned and
    /// device memory are used when the stream gets there: sluice's own buffers are kept alive until
    /// then, and other memory is yours to keep.
    ///
    /// The call may wait for `on`, but for no other stream. An upload that fits the free slots does
    /// not wait. Nor does a copy of ranges or `joined` lists between pinned and device memory,
    /// which can also be captured.
    /// @throws error, before anything is written, if the lengths differ, an index or window is out
    /// of range, `to` overlaps itself or `from`, or `on` is captured and the copy cannot be. Also
    /// if a file or the device fails.
    template <detail::viewable From, detail::viewable To,
              class T = detail::copied_element<From, To>>
        requires detail::copies_between<From, To, T>
    void copy(stream_ref on, From&& from, To&& to, call_site where = call_site::current()) const {
        detail::copy_engine& engine = *detail::unless_moved(engine_, "copier");
        const device_guard guard(on.device(), where);
        const auto keep_buffers = [&] {
            detail::note_use(from, on, where);
            detail::note_use(to, on, where);
        };
        try {
            detail::with_view<T, false>(from, "the source", [&](const detail::view& origin) {
                detail::with_view<T, true>(to, "the destination", [&](const detail::view& target) {
                    detail::copy_views(engine, on, origin, target, sizeof(T));
                });
            });
        } catch (const error& failed) {
            if (failed.kind() != error_kind::invalid_argument)
                keep_buffers(); // Part may be enqueued.
            throw;
        }
        keep_buffers();
    }

    /// Likewise on a stream of the current device, such as a `cudaStream_t`. Leave out `zero`.
    template <detail::viewable From, detail::viewable To,
              class T = detail::copied_element<From, To>>
        requires detail::copies_between<From, To, T>
    void copy(native_stream on, From&& from, To&& to, call_site where = call_site::current(),
              detail::default_stream zero = detail::callers_default_stream) const {
        copy(stream_ref(on, zero), std::forward<From>(from), std::forward<To>(to), where);
    }

private:
    std::shared_ptr<detail::copy_engine> engine_;
};

} // namespace SLUICE_NAMESPACE
