#pragma once

#include <sluice/pipeline/detail/prepare/endpoints.hpp>

namespace SLUICE_NAMESPACE::detail {

/// The chunks of a run that is bound to `each`: one for each piece.
struct each_chunks {
    int lead = none; ///< The tag whose pieces say how many items a chunk has.
    std::size_t count = 0;
    std::size_t items = 0;
    std::size_t most_items = 0;
    list<std::size_t> largest_bytes; ///< By tag; 0 for one with no pieces of its own.

    /// @throws error if the bindings do not all have as many pieces, of whole items.
    each_chunks(const pipeline_spec& spec, const list<tag_binding>& tags)
        : largest_bytes(tags.size()) {
        for (const list<int>* side : {&spec.inputs, &spec.outputs})
            for (const int index : *side)
                if (spec.tags[index].is_chunked())
                    add(spec, index, tags[index], side == &spec.outputs);
        const list<std::size_t>& bounds = *tags[lead].bounds();
        for (int i = 1; i < bounds.size(); ++i) {
            const std::size_t own =
                divide_up(bounds[i] - bounds[i - 1], spec.tags[lead].item_bytes());
            items += own;
            most_items = std::max(most_items, own);
        }
    }

    /// "piece 3 of 'layers', which has 4096 bytes"
    static std::string name_largest(const pipeline_spec& spec, const list<tag_binding>& tags) {
        std::string name;
        std::size_t largest = 0;
        for (int tag = 0; tag < tags.size(); ++tag) {
            const list<std::size_t>* const bounds =
                spec.tags[tag].is_chunked() ? tags[tag].bounds() : nullptr;
            for (int i = 1; bounds != nullptr && i < bounds->size(); ++i)
                if (const std::size_t bytes = (*bounds)[i] - (*bounds)[i - 1]; bytes > largest)
                    name = format("piece %d of '%s', which has %zu bytes", i - 1,
                                  spec.tags[tag].name.c_str(), largest = bytes);
        }
        return name;
    }

private:
    void add(const pipeline_spec& spec, int index, const tag_binding& bound, bool is_output) {
        const tag_spec& tag = spec.tags[index];
        const located_endpoint& end = is_output ? bound.out : bound.in;
        const std::string name = located_endpoint::name_of(tag, is_output);
        if (tag.halo_items() != 0 || tag.cut)
            refuse("run",
                   "%s has a halo or a cut, which do not go with each; bind joined to let chunks "
                   "cross pieces",
                   name.c_str());
        if (end.sink != nullptr || end.way == path::lent) return;
        if (!end.is_each() || tag.appended)
            refuse("run", "beside an each, %s must be %s", name.c_str(),
                   tag.appended ? "a sink, as it is appended to"
                   : is_output  ? "an each too, or a sink"
                                : "an each too");

        const list<std::size_t>& bounds = end.data->bounds;
        const auto pieces = static_cast<std::size_t>(bounds.size() - 1);
        if (lead == none) {
            lead = index;
            count = pieces;
        }
        if (pieces != count)
            refuse("run", "'%s' has %zu pieces and %s has %zu; bind lists of one length",
                   spec.tags[lead].name.c_str(), count, name.c_str(), pieces);
        for (int i = 1; i < bounds.size(); ++i) {
            const std::size_t bytes = bounds[i] - bounds[i - 1];
            if (bytes % tag.item_bytes() != 0 && !tag.partial_last)
                refuse("run",
                       "piece %d of %s ends in a broken item: it has %zu elements, and an item "
                       "%zu; if that is meant, add sluice::partial_last to its width",
                       i - 1, name.c_str(), bytes / tag.element_bytes, tag.width);
            if (bounds[i] != (*bound.bounds())[i])
                refuse("run", "piece %d of %s differs in length from that of its input", i - 1,
                       name.c_str());
            largest_bytes[index] = std::max(largest_bytes[index], bytes);
        }
    }
};

} // namespace SLUICE_NAMESPACE::detail
