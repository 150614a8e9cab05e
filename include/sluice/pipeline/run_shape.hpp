#pragma once

#include <sluice/pipeline/blueprint.hpp>
#include <sluice/pipeline/endpoint.hpp>
#include <sluice/plan/order.hpp>

#include <cstdint>

namespace sluice::detail::inline SLUICE_ABI {

struct tag_binding {
    endpoint in{};
    endpoint out{};
    std::size_t fixed_bytes = 0;    ///< The size of a constant, a state or a partial.
    std::size_t missing_bytes = 0;  ///< What the last item lacks.
    std::size_t appended_bytes = 0; ///< So far.
};

/// A run's bindings, located in memory and checked against each other.
class run_shape {
public:
    list<tag_binding> tags;
    std::size_t items = unknown_length;
    bool overlaps = false;

    /// The shape that `build` and `describe` assume: pinned memory, and plenty of it.
    void assume_pinned(const blueprint& print) {
        reset(print);
        for (const int tag : print.inputs) tags[tag].in.way = path::pinned;
        for (const int tag : print.outputs) tags[tag].out.way = path::pinned;
    }

    /// @throws error if the bindings do not fit the pipeline or each other.
    void bind(const blueprint& print, const run_arguments& given) {
        reset(print);
        overlaps = counted_as_overlap_ = given.count_as_overlap;
        if (print.declared.how == style::schedule) items = given.passes;
        for (int i = 0; i < print.inputs.size(); ++i)
            tags[print.inputs[i]].in = locate(print.tags[print.inputs[i]], given.inputs[i]);
        for (int i = 0; i < print.outputs.size(); ++i)
            tags[print.outputs[i]].out = locate(print.tags[print.outputs[i]], given.outputs[i]);
        measure(print);
        for (const int tag : print.outputs) check_overlaps(print, tag);
    }

    /// Starts over if `given` has the ranges that are bound, still in memory of the same kinds.
    bool rebind(const blueprint& print, const run_arguments& given) {
        if (given.count_as_overlap != counted_as_overlap_) return false;
        if (print.declared.how == style::schedule) return given.passes == items;
        for (int i = 0; i < print.inputs.size(); ++i)
            if (!is_unchanged(tags[print.inputs[i]].in, given.inputs[i])) return false;
        for (int i = 0; i < print.outputs.size(); ++i) {
            if (!is_unchanged(tags[print.outputs[i]].out, given.outputs[i])) return false;
            tags[print.outputs[i]].appended_bytes = 0;
        }
        return true;
    }

    /// Partial items included.
    static std::size_t items_in(const tag_spec& spec, const endpoint& bound) noexcept {
        if (bound.pitch_bytes == 0) return divide_up(bound.bytes, spec.item_bytes());
        return (bound.bytes + bound.pitch_bytes - spec.item_bytes()) / bound.pitch_bytes;
    }

    /// Gives buffers that have no length of their own the short last item of an input as wide.
    void spread_missing(const blueprint& print, int input) {
        const tag_spec& lead = print.tags[input];
        const std::size_t elements = tags[input].missing_bytes / lead.element_bytes;
        for (int tag = 0; tag < tags.size(); ++tag) {
            const tag_spec& spec = print.tags[tag];
            const bool has_own =
                spec.copied_in || (items != unknown_length && tags[tag].out.has_length());
            if (spec.partial_last && spec.width == lead.width && !has_own)
                tags[tag].missing_bytes = elements * spec.element_bytes;
        }
    }

private:
    void reset(const blueprint& print) {
        tags.clear();
        tags.resize(print.tags.size());
        items = unknown_length;
        overlaps = false;
    }

    static bool is_unchanged(const endpoint& bound, const endpoint& given) {
        if (!bound.is_memory() || !given.is_memory() || given.data != bound.data ||
            given.bytes != bound.bytes || given.pitch_bytes != bound.pitch_bytes ||
            given.written != bound.written)
            return false;
        // The address may have been pinned, or freed and allocated again.
        location where;
        require(api::locate(given.data, given.bytes, where), "locating a binding");
        return where == bound.where;
    }

    static endpoint locate(const tag_spec& spec, endpoint bound) {
        if (bound.way == path::caller) return bound;
        if (bound.source != nullptr || bound.sink != nullptr) {
            const bool may_seek = bound.source != nullptr && !spec.cut;
            const std::size_t length = may_seek ? bound.source->seekable_length() : unknown_length;
            bound.way = length == unknown_length ? path::sequential : path::staged;
            bound.bytes = length == unknown_length ? 0 : length;
            return bound;
        }
        if (bound.pitch_bytes != 0 && (bound.pitch_bytes < spec.item_bytes() || spec.appended ||
                                       spec.partial_last || spec.cut))
            refuse("run",
                   "the pitch of '%s' must be at least its width, and goes with no cut, "
                   "appends or short last item",
                   spec.name().c_str());
        bound.way = path::pinned;
        if (bound.bytes == 0) return bound;
        require(api::locate(bound.data, bound.bytes, bound.where), "locating a binding");
        if (bound.where.kind == memory_kind::pageable)
            bound.way = path::staged;
        else if (bound.where.kind != memory_kind::pinned)
            bound.way = path::device;
        if (spec.cut && bound.where.kind == memory_kind::device)
            refuse("run", "'%s' is cut by the host, so it cannot be bound to device memory",
                   spec.name().c_str());
        return bound;
    }

    void measure(const blueprint& print) {
        bool open_ended = false;
        for (const int tag : print.inputs) open_ended = open_ended || !tags[tag].in.has_length();
        int counted = none;
        for (int tag = 0; tag < tags.size(); ++tag) {
            const tag_spec& spec = print.tags[tag];
            if (!spec.is_chunked()) {
                measure_fixed(spec, tags[tag]);
            } else if (!open_ended) {
                count_items(print, tag, tags[tag].in, counted);
                if (!spec.appended) count_items(print, tag, tags[tag].out, counted);
            } else if (spec.cut && tags[tag].in.has_length()) {
                refuse("run", "'%s' has the cut, so it must be a source if any input is one",
                       spec.name().c_str());
            }
        }
        if (items == unknown_length && !open_ended)
            refuse("run", "nothing says how many items there are; bind an output to a range");
        for (const int tag : print.inputs)
            if (tags[tag].missing_bytes != 0) spread_missing(print, tag);
    }

    static void measure_fixed(const tag_spec& spec, tag_binding& bound) {
        const bool by_binding = spec.width == 0 && (spec.copied_in || spec.copied_out);
        bound.fixed_bytes = !by_binding      ? spec.item_bytes()
                            : spec.copied_in ? bound.in.bytes
                                             : bound.out.bytes;
        const bool in_differs = spec.copied_in && bound.in.bytes != bound.fixed_bytes;
        if (in_differs || (spec.copied_out && bound.out.bytes != bound.fixed_bytes))
            refuse("run", "'%s' has %zu elements, but is bound to a range of %zu",
                   spec.name().c_str(), bound.fixed_bytes / spec.element_bytes,
                   (in_differs ? bound.in : bound.out).bytes / spec.element_bytes);
    }

    void count_items(const blueprint& print, int tag, const endpoint& bound, int& counted) {
        if (!bound.has_length()) return;
        const tag_spec& spec = print.tags[tag];
        const std::size_t count = items_in(spec, bound);
        const std::size_t missing =
            bound.pitch_bytes == 0 ? count * spec.item_bytes() - bound.bytes : 0;
        const bool broken_row = bound.pitch_bytes != 0 && bound.bytes > count * bound.pitch_bytes;
        if (broken_row || (missing != 0 && !spec.partial_last) || missing % spec.element_bytes != 0)
            refuse("run",
                   "the last item of '%s' is broken: %zu bytes are no whole number of "
                   "%zu-byte items; if that is meant, add sluice::partial_last to its width",
                   spec.name().c_str(), bound.bytes, spec.item_bytes());
        if (counted != none && count != items)
            refuse("run", "'%s' has %zu items and '%s' has %zu; bind equal numbers, or give widths",
                   print.tags[counted].name().c_str(), items, spec.name().c_str(), count);
        if (counted == tag && missing != tags[tag].missing_bytes)
            refuse("run", "the input and the output of '%s' differ in length", spec.name().c_str());
        tags[tag].missing_bytes = missing;
        items = count;
        counted = tag;
    }

    static bool overlap(const endpoint& a, const endpoint& b) noexcept {
        const auto first = reinterpret_cast<std::uintptr_t>(a.data);
        const auto second = reinterpret_cast<std::uintptr_t>(b.data);
        return a.is_memory() && b.is_memory() && first < second + b.bytes &&
               second < first + a.bytes;
    }

    void check_overlaps(const blueprint& print, int output) {
        for (int tag = 0; tag < tags.size(); ++tag) {
            const char* reason = nullptr;
            if (tag != output && overlap(tags[output].out, tags[tag].out)) {
                reason = "both are outputs";
            } else if (overlap(tags[output].out, tags[tag].in)) {
                overlaps = true;
                reason = why_not_in_place(print, tag, output);
            }
            if (reason != nullptr)
                refuse("run", "the output '%s' overlaps '%s', and %s; give it memory of its own",
                       print.tags[output].name().c_str(), print.tags[tag].name().c_str(), reason);
        }
    }

    const char* why_not_in_place(const blueprint& print, int input, int output) const {
        const tag_spec& in = print.tags[input];
        const tag_spec& out = print.tags[output];
        if (tags[input].in.data != tags[output].out.data)
            return "they start at different addresses";
        if (!in.is_chunked() && input == output) return nullptr;
        if (in.has_halo()) return "that has a halo, which would read what a chunk has overwritten";
        if (!in.is_chunked() || !out.is_chunked() || out.appended ||
            in.item_bytes() != out.item_bytes() ||
            tags[input].in.pitch_bytes != tags[output].out.pitch_bytes)
            return "their items differ in size";
        const bool ordered =
            ordered_in_chunk(print.steps.schedule, copy_step(print, verb::copy_in, input),
                             copy_step(print, verb::copy_out, output));
        return ordered ? nullptr : "nothing orders the copy in before the copy out";
    }

    static int copy_step(const blueprint& print, verb what, int tag) noexcept {
        int step = 0;
        while (print.steps.origins[step].what != what || print.steps.origins[step].subject != tag)
            ++step;
        return step;
    }

    bool counted_as_overlap_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
