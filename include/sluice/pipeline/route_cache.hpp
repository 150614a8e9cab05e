#pragma once

#include <sluice/pipeline/naming.hpp>
#include <sluice/pipeline/routing.hpp>
#include <sluice/pipeline/run_shape.hpp>
#include <sluice/support/box.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// The routed plans of one blueprint, each made once.
class route_cache {
public:
    const routed_plan& find(const blueprint& print, const run_shape& shape, bool mapped) {
        wanted_.resize(print.tags.size());
        for (int tag = 0; tag < wanted_.size(); ++tag) {
            const tag_binding& bound = shape.tags[tag];
            wanted_[tag] = {};
            if (print.tags[tag].is_chunked())
                wanted_[tag] = {bound.in.way, bound.out.way, mapped && can_map(print, tag, bound)};
        }
        for (const box<routed_plan>& known : plans_) {
            int same = 0;
            while (same < wanted_.size() && known->routes[same] == wanted_[same]) ++same;
            if (same == wanted_.size()) return *known;
        }
        box<routed_plan> made(new routed_plan);
        const router routing(print, wanted_, *made);
        name_plan(print, *made);
        return *plans_.push_back(std::move(made));
    }

private:
    /// One stage must be all that touches the buffer: the one that reads an input or writes an
    /// output. Anything more would cross the link twice, or write to the user's input.
    static bool can_map(const blueprint& print, int tag, const tag_binding& bound) {
        const tag_spec& spec = print.tags[tag];
        const endpoint& end = spec.copied_in ? bound.in : bound.out;
        if (spec.copied_in == spec.copied_out || spec.appended || spec.has_halo() ||
            end.pitch_bytes != 0 || end.where.kind == memory_kind::managed)
            return false;
        if (end.way == path::device &&
            (print.devices.size() > 1 || end.where.device != print.devices[0]))
            return false;
        int uses = 0;
        bool suits = false;
        for (const word& each : print.declared) {
            if (!each.is_clause() || each.tag != tag) continue;
            ++uses;
            suits = each.what == (spec.copied_in ? verb::reads : verb::writes);
        }
        return uses == 1 && suits;
    }

    list<tag_route> wanted_;
    list<box<routed_plan>> plans_;
};

} // namespace sluice::detail::inline SLUICE_ABI
