#pragma once

#include <sluice/copier/detail/entry.hpp>
#include <sluice/core/options.hpp>
#include <sluice/resource/memory_resource.hpp>
#include <sluice/store/detail/filler.hpp>
#include <sluice/store/detail/stored_traits.hpp>

#include <initializer_list>

namespace SLUICE_NAMESPACE {

/// Holds more arrays than the device has room for. Each is on the device, in pinned memory or both,
/// and the store moves them behind the streams that use them. It belongs to the device that is
/// current when it is made. Any number of threads may share one.
///
/// When a call throws an `error` that is not fatal, every array still has its data. Each call takes
/// a `stream_ref` or a `native_stream`, which is not being captured. Leave out `Zero`.
/// @code
/// sluice::store store({.device_bytes = 8ull << 30});
/// std::vector<sluice::stored<float>> layers;
/// for (const auto& weights : model) layers.push_back(store.put(stream, weights));
/// store.expect(layers, sluice::endless);
/// for (const auto& layer : layers) {
///     const auto lease = store.read(stream, layer);
///     apply(stream, lease.span());
/// }
/// @endcode
class store {
public:
    /// Takes `device_bytes` of device memory. @throws error if it is 0, or cannot be had.
    explicit store(const store_options& options) : store(options, nullptr, nullptr) {}

    /// Takes the device memory from your own allocator, as one block.
    store(const store_options& options, const memory_resource& device)
        : store(options, detail::allocator_access::of(device), nullptr) {}

    /// Takes the pinned memory from your own allocator too, in blocks of up to an array's size.
    store(const store_options& options, const memory_resource& device,
          const memory_resource& pinned)
        : store(options, detail::allocator_access::of(device),
                detail::allocator_access::of(pinned)) {}

    /// Copies a range or a view, from any memory, to a new array. Give `T` only for a file's window
    /// or a converted view. With `packed(floats)`, the array takes less pinned memory and less of
    /// the link.
    ///
    /// Host memory and files are read during the call, which may wait for `on`. Device memory is
    /// read when `on` gets there, and the host does not wait.
    /// @throws error of kind `out_of_memory` if neither budget has room.
    template <class T = void, detail::viewable From, class Element = detail::put_element<T, From>>
        requires detail::storable<Element, From>
    [[nodiscard]] stored<Element> put(stream_ref on, From&& from,
                                      call_site where = call_site::current()) {
        detail::store_filler& filler = *detail::unless_moved(filler_, "store");
        const device_guard guard(on.device(), where);
        detail::array_owner made;
        const auto put_from = [&](auto& source,
                                  const std::optional<detail::float_kernels>& kernels) {
            detail::with_view<Element, false>(
                detail::one_thread, on, source, "the source",
                [&](const detail::view& data) { made = filler.put(on, data, kernels); });
        };
        try {
            if constexpr (detail::packs_floats<Element, std::remove_cvref_t<From>>)
                put_from(from.inner, detail::api::float_kernels_for<Element>());
            else
                put_from(from, std::nullopt);
        } catch (const error& failed) {
            if (failed.kind() != error_kind::invalid_argument)
                detail::note_use(from, on, where); // Part may be enqueued.
            throw;
        }
        detail::note_use(from, on, where);
        return stored<Element>(std::move(made));
    }

    /// Has `on` wait until the array is on the device, and for its latest update.
    /// @throws error of kind `busy` if it is being updated, or does not fit beside the living
    /// leases; `out_of_memory` if it is larger than `device_bytes`; `invalid_argument` if it is not
    /// of this store.
    template <detail::element T>
    [[nodiscard]] lease<const T> read(stream_ref on, const stored<T>& array) {
        return lease<const T>(hold(on, array, false));
    }

    /// As `read`, for work that writes the array. `on` also waits for the leases that have ended on
    /// other streams. @throws error as `read` does, and `busy` beside any living lease of it.
    template <detail::element T>
    [[nodiscard]] lease<T> update(stream_ref on, const stored<T>& array) {
        return lease<T>(hold(on, array, true));
    }

    /// As `put`, on a stream of the current device.
    template <class T = void, detail::viewable From,
              detail::default_stream Zero = detail::callers_default_stream>
        requires detail::storable<detail::put_element<T, From>, From>
    [[nodiscard]] stored<detail::put_element<T, From>> put(native_stream on, From&& from,
                                                           call_site where = call_site::current()) {
        return put<T>(stream_ref(on, Zero), std::forward<From>(from), where);
    }

    /// As `read`, on a stream of the current device.
    template <detail::element T, detail::default_stream Zero = detail::callers_default_stream>
    [[nodiscard]] lease<const T> read(native_stream on, const stored<T>& array) {
        return read(stream_ref(on, Zero), array);
    }

    /// As `update`, on a stream of the current device.
    template <detail::element T, detail::default_stream Zero = detail::callers_default_stream>
    [[nodiscard]] lease<T> update(native_stream on, const stored<T>& array) {
        return update(stream_ref(on, Zero), array);
    }

    /// Says in what order arrays will be leased next, so many `times` over, and replaces the order
    /// before. `order` holds handles, or pointers to them, and is read during the call. The store
    /// then fetches ahead, and evicts what is needed last. A wrong order costs only time.
    /// @throws error if an entry is null, or not of this store.
    template <detail::array_list List = std::initializer_list<const stored_array*>>
    void expect(const List& order, detail::pass_count times = passes(1)) {
        if (static_cast<std::ptrdiff_t>(times.count) < 0 && times.count != detail::endless_passes)
            detail::refuse("passes", "the count is negative; give 0 or more, or sluice::endless");
        std::vector<std::shared_ptr<detail::array_state>> arrays;
        // nvcc 12.4 garbles the `decltype` of a loop's variable.
        using entry_type = decltype(*std::begin(order));
        for (const auto& entry : order) {
            if constexpr (std::is_convertible_v<entry_type, const stored_array&>) {
                arrays.push_back(own(entry, "expect").state);
            } else {
                if (!entry)
                    detail::refuse("expect", "entry %zu of the order is null", arrays.size());
                arrays.push_back(own(*entry, "expect").state);
            }
        }
        core()->expect(arrays, times.count);
    }

    /// What it holds, and what it has done.
    store_usage usage() const { return core()->usage(); }

    /// Records copies, hits and stalls in the trace of `traced(trace)`, while the result lives.
    /// Hold that with `auto`. Destroying it waits for the store's work.
    /// @throws error of kind `busy` if the store or the trace is being recorded already.
    [[nodiscard]] detail::store_observation observe(detail::observing trace) {
        core()->begin_observing(*trace.by);
        return {core().get(), {core()}};
    }

private:
    store(const store_options& options, const detail::shared_allocator& device,
          const detail::shared_allocator& pinned)
        : filler_(new detail::store_filler(
              {new detail::store_core(options, device, pinned), detail::delete_unless_forked{}})) {}

    const std::shared_ptr<detail::store_core>& core() const {
        return detail::unless_moved(filler_, "store")->core();
    }

    const detail::array_ref& own(const stored_array& handle, const char* operation) const {
        const detail::array_ref& array = handle.owner_.array;
        if (!array.state)
            detail::refuse(
                operation,
                "the handle has no array: it has been moved from, or was never given one");
        if (array.store != core()) detail::refuse(operation, "the array is of another store");
        return array;
    }

    detail::array_hold hold(stream_ref on, const stored_array& handle, bool writes) {
        const detail::array_ref& array = own(handle, writes ? "update" : "read");
        detail::array_hold held(array, array.store->begin_lease(on, *array.state, writes));
        array.store->work_ahead();
        return held;
    }

    detail::process_ptr<detail::store_filler> filler_;
};

} // namespace SLUICE_NAMESPACE
