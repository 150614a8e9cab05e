#pragma once

#include <sluice/detail/plan/order.hpp>
#include <sluice/pipeline/detail/declare/run_arguments.hpp>
#include <sluice/pipeline/detail/declare/spec.hpp>
#include <sluice/view/detail/file_view.hpp>
#include <sluice/view/detail/overlap.hpp>
#include <sluice/view/detail/padded_view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// How a chunked buffer meets its binding.
enum class path : unsigned char {
    unbound,
    pinned,     ///< A copy engine and the host can both reach it.
    device,     ///< Only a copy engine can.
    staged,     ///< Only the host can: pageable memory, or a file of known length.
    sequential, ///< A source or a sink.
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
};

struct tag_binding {
    located_endpoint in{};
    located_endpoint out{};
    std::shared_ptr<const view> with_halo{}; ///< The input's view, and what its halo adds.
    std::size_t fixed_bytes = 0;             ///< The size of a constant, a state or a partial.
    std::size_t missing_bytes = 0;           ///< What the last item lacks.
};

/// A run's bindings, located in memory and checked against each other.
class run_bindings {
public:
    list<tag_binding> tags;
    std::size_t items = unknown_length;
    bool overlaps = false;

    /// What `build` and `describe` assume: pinned memory, and plenty of it.
    explicit run_bindings(const pipeline_spec& spec) : tags(spec.tags.size()), spec_(spec) {
        for (const int tag : spec.inputs) tags[tag].in.way = path::pinned;
        for (const int tag : spec.outputs) tags[tag].out.way = path::pinned;
    }

    /// @throws error if the bindings do not fit the pipeline or each other.
    run_bindings(const pipeline_spec& spec, const run_arguments& given)
        : tags(spec.tags.size()), overlaps(given.count_as_overlap), spec_(spec),
          counted_as_overlap_(overlaps) {
        if (spec.is_schedule()) items = given.turns;
        for (int i = 0; i < spec.inputs.size(); ++i) bind_input(spec.inputs[i], given.inputs[i]);
        for (int i = 0; i < spec.outputs.size(); ++i)
            tags[spec.outputs[i]].out = locate(spec.tags[spec.outputs[i]], given.outputs[i]);
        measure();
        for (const int tag : spec.outputs) check_overlaps(tag);
    }

    /// Whether `given` has the ranges that are bound, still in memory of the same kinds.
    bool match(const run_arguments& given) const {
        bool same = given.count_as_overlap == counted_as_overlap_ &&
                    (!spec_.is_schedule() || given.turns == items);
        for (int i = 0; same && i < spec_.inputs.size(); ++i)
            same = is_unchanged(tags[spec_.inputs[i]].in, given.inputs[i]);
        for (int i = 0; same && i < spec_.outputs.size(); ++i)
            same = is_unchanged(tags[spec_.outputs[i]].out, given.outputs[i]);
        return same;
    }

    /// What the last item of `tag` lacks where that of `input` lacks `bytes`, if it follows the
    /// input: it is as wide, and has no length of its own.
    std::optional<std::size_t> missing_with(int tag, int input, std::size_t bytes) const noexcept {
        const tag_spec& follower = spec_.tags[tag];
        const bool has_own = follower.copied_in || (items != unknown_length && tags[tag].out.data);
        if (!follower.partial_last || follower.width != spec_.tags[input].width || has_own)
            return std::nullopt;
        return bytes / spec_.tags[input].element_bytes * follower.element_bytes;
    }

private:
    static bool is_unchanged(const located_endpoint& bound, const endpoint& given) {
        // The address may have been pinned, or freed and allocated again.
        return given.is_range() && given.range.bytes != 0 && given.range == bound.range &&
               given.written == bound.written && given.range.locate() == bound.data->where;
    }

    void bind_input(int index, const endpoint& given) {
        const tag_spec& tag = spec_.tags[index];
        tag_binding& bound = tags[index];
        bound.in = locate(tag, given);
        bound.with_halo = bound.in.data;
        if (bound.in.data && tag.halo_items() != 0)
            bound.with_halo = std::make_shared<padded_view>(
                *bound.in.data, tag.item_bytes(), tag.halo_before, tag.halo_after, tag.halo_edge);
    }

    static located_endpoint locate(const tag_spec& tag, const endpoint& given) {
        located_endpoint found{given.is_fed ? path::fed : path::sequential,
                               {},
                               given.range,
                               given.source.get(),
                               given.sink.get(),
                               given.written};
        if (given.is_range())
            found.data = std::make_shared<strided_view>(given.range, tag.item_bytes(), tag.name);
        else if (const std::size_t length =
                     given.source && !tag.cut ? given.source->seekable_length() : unknown_length;
                 length != unknown_length)
            found.data = std::make_shared<file_view>(*given.source, length);
        if (!found.data) return found;

        const memory_kind kind = found.data->where.kind;
        found.way = kind == memory_kind::pageable ? path::staged
                    : kind == memory_kind::pinned ? path::pinned
                                                  : path::device;
        if (found.data->contiguous != given.range.data &&
            (tag.appended || tag.partial_last || tag.cut))
            refuse("run", "the pitch of '%s' goes with no cut, appends or short last item",
                   tag.name.c_str());
        if (tag.cut && kind == memory_kind::device)
            refuse("run", "'%s' is cut by the host, so it cannot be bound to device memory",
                   tag.name.c_str());
        return found;
    }

    void measure() {
        bool open_ended = false;
        for (const int tag : spec_.inputs) open_ended = open_ended || !tags[tag].in.data;
        int counted = none;
        for (int index = 0; index < tags.size(); ++index) {
            const tag_spec& tag = spec_.tags[index];
            if (!tag.is_chunked()) {
                measure_fixed(tag, tags[index]);
            } else if (!open_ended) {
                count_items(index, tags[index].in, counted);
                if (!tag.appended) count_items(index, tags[index].out, counted);
            } else if (tag.cut && tags[index].in.data) {
                refuse("run", "'%s' has the cut, so it must be a source if any input is one",
                       tag.name.c_str());
            }
        }
        if (items == unknown_length && !open_ended)
            refuse("run", "nothing says how many items there are; bind an output to a range");
        for (const int input : spec_.inputs)
            for (int tag = 0; tag < tags.size() && tags[input].missing_bytes != 0; ++tag)
                tags[tag].missing_bytes = missing_with(tag, input, tags[input].missing_bytes)
                                              .value_or(tags[tag].missing_bytes);
    }

    static void measure_fixed(const tag_spec& tag, tag_binding& bound) {
        bound.fixed_bytes = tag.item_bytes();
        if (tag.width == 0 && (tag.copied_in || tag.copied_out))
            bound.fixed_bytes = (tag.copied_in ? bound.in : bound.out).data->size;
        for (const located_endpoint* end : {&bound.in, &bound.out})
            if (end->data && end->data->size != bound.fixed_bytes)
                refuse("run", "'%s' has %zu elements, but is bound to a range of %zu",
                       tag.name.c_str(), bound.fixed_bytes / tag.element_bytes,
                       end->data->size / tag.element_bytes);
    }

    void count_items(int index, const located_endpoint& bound, int& counted) {
        if (!bound.data) return;
        const tag_spec& tag = spec_.tags[index];
        const std::size_t count = divide_up(bound.data->size, tag.item_bytes());
        const std::size_t missing = count * tag.item_bytes() - bound.data->size;
        if ((missing != 0 && !tag.partial_last) || missing % tag.element_bytes != 0)
            refuse("run",
                   "the last item of '%s' is broken: %zu bytes are no whole number of %zu-byte "
                   "items; if that is meant, add sluice::partial_last to its width",
                   tag.name.c_str(), bound.data->size, tag.item_bytes());
        if (counted != none && count != items)
            refuse("run", "'%s' has %zu items and '%s' has %zu; bind equal numbers, or give widths",
                   spec_.tags[counted].name.c_str(), items, tag.name.c_str(), count);
        if (counted == index && missing != tags[index].missing_bytes)
            refuse("run", "the input and the output of '%s' differ in length", tag.name.c_str());
        tags[index].missing_bytes = missing;
        items = count;
        counted = index;
    }

    void check_overlaps(int output) {
        const auto meets = [&](const located_endpoint& other) {
            return tags[output].out.data && other.data &&
                   share_a_byte(*tags[output].out.data, *other.data);
        };
        for (int tag = 0; tag < tags.size(); ++tag) {
            const char* reason = nullptr;
            if (tag != output && meets(tags[tag].out)) {
                reason = "both are outputs";
            } else if (meets(tags[tag].in)) {
                overlaps = true;
                reason = why_not_in_place(tag, output);
            }
            if (reason != nullptr)
                refuse("run", "the output '%s' overlaps '%s', and %s; give it memory of its own",
                       spec_.tags[output].name.c_str(), spec_.tags[tag].name.c_str(), reason);
        }
    }

    const char* why_not_in_place(int input, int output) const {
        const tag_spec& in = spec_.tags[input];
        const tag_spec& out = spec_.tags[output];
        const view& read = *tags[input].in.data;
        const view& written = *tags[output].out.data;
        if (!coincide(read, written, 1)) return "they start at different addresses";
        if (!in.is_chunked() && input == output) return nullptr;
        if (in.halo_items() != 0)
            return "that has a halo, which would read what a chunk has overwritten";
        if (!in.is_chunked() || !out.is_chunked() || out.appended ||
            in.item_bytes() != out.item_bytes() ||
            !coincide(read, written, std::min(read.size, written.size)))
            return "their items differ in size";
        const bool ordered =
            ordered_in_chunk(spec_.steps.schedule, copy_step(op_kind::copy_in, input),
                             copy_step(op_kind::copy_out, output));
        return ordered ? nullptr : "nothing orders the copy in before the copy out";
    }

    int copy_step(op_kind what, int tag) const noexcept {
        const list<step_origin>& origins = spec_.steps.origins;
        return static_cast<int>(std::find(origins.begin(), origins.end(), step_origin{what, tag}) -
                                origins.begin());
    }

    const pipeline_spec& spec_;
    bool counted_as_overlap_ = false;
};

} // namespace SLUICE_NAMESPACE::detail
