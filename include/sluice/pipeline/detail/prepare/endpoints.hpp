#pragma once

// Finds out what each of a run's bindings is, and in what kind of memory.

#include <sluice/pipeline/detail/declare/run_arguments.hpp>
#include <sluice/pipeline/detail/declare/spec.hpp>
#include <sluice/view/detail/file_view.hpp>
#include <sluice/view/detail/padded_view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// How a chunked buffer meets its binding.
enum class path : unsigned char {
    unbound,
    pinned,     ///< A copy engine and the host can both reach it.
    device,     ///< Only a copy engine can.
    staged,     ///< Only the host can: pageable memory, or a file of known length.
    sequential, ///< It is read or written in order, like a source or a sink.
    fed,        ///< A feed's user fills or empties the slot.
};

constexpr bool is_direct(path way) { return way == path::pinned || way == path::device; }
constexpr bool is_in_order(path way) { return way == path::sequential || way == path::fed; }

/// An endpoint, located in memory.
struct located_endpoint {
    path way = path::unbound;
    std::shared_ptr<const view> data{}; ///< Null unless its length is known.
    strided_range range{};
    byte_source* source = nullptr;
    byte_sink* sink = nullptr;
    std::size_t* written = nullptr;
    file_place place{}; ///< Of a source or a sink, when the run begins.

    located_endpoint() = default;

    located_endpoint(const tag_spec& tag, const endpoint& given)
        : way(given.is_fed ? path::fed : path::sequential), range(given.range),
          source(given.source.get()), sink(given.sink.get()), written(given.written) {
        if (source != nullptr) place = source->place();
        if (sink != nullptr) place = sink->place();
        // Small files are read to their end instead: those in /proc and /sys misstate their size.
        if (source != nullptr && !tag.cut && place.size >= place.position + mib) fix_length();
        if (!given.is_range()) return;
        take(std::make_shared<strided_view>(range, tag.item_bytes(), tag.name));
        if (data->contiguous != range.data && (tag.appended || tag.partial_last || tag.cut))
            refuse("run", "the pitch of '%s' goes with no cut, appends or short last item",
                   tag.name.c_str());
    }

    /// Has a regular file read up to its present size, without its position.
    void fix_length() {
        take(std::make_shared<file_view>(*source, place.position,
                                         place.size - std::min(place.size, place.position)));
    }

    /// Whether `given` is this range, still in memory of the same kind.
    bool matches(const endpoint& given) const {
        // The address may have been pinned, or freed and allocated again.
        return given.is_range() && given.range.bytes != 0 && given.range == range &&
               given.written == written && given.range.locate() == data->where;
    }

private:
    void take(std::shared_ptr<const view> made) noexcept {
        data = std::move(made);
        const memory_kind kind = data->where.kind;
        way = kind == memory_kind::pageable ? path::staged
              : kind == memory_kind::pinned ? path::pinned
                                            : path::device;
    }
};

struct tag_binding {
    located_endpoint in{};
    located_endpoint out{};
    std::shared_ptr<const view> with_halo{}; ///< The input's view, and what its halo adds.
    std::size_t fixed_bytes = 0;             ///< The size of a constant, a state or a partial.
};

} // namespace SLUICE_NAMESPACE::detail
