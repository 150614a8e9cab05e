#pragma once

#include <sluice/pipeline/detail/prepare/endpoints.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Why stages cannot be given the memory that `tag` is bound to, or null if they can.
inline const char* why_copied(const pipeline_spec& spec, int index, const tag_binding& bound) {
    const tag_spec& tag = spec.tags[index];
    const view& data = *(bound.in.no_copy ? bound.in : bound.out).data;
    if (tag.copied_in && tag.copied_out &&
        !(bound.in.no_copy && bound.out.no_copy && bound.in.range.data == bound.out.range.data))
        return "it is both an input and an output, and those are not one range that both bind with "
               "no_copy";
    if (data.size != 0 &&
        (!data.has_device || spec.devices.size() > 1 ||
         (data.where.kind == memory_kind::device && data.where.device != spec.devices[0])))
        return "it is not in the memory of the pipeline's one device";
    if (tag.halo_items() != 0 || tag.appended || tag.cut)
        return "it has a halo or a cut, or is appended to";
    bool is_in = false;
    bool is_out = false;
    for (int i = 0; i < spec.steps.origins.size(); ++i) {
        const op_kind what = spec.steps.origins[i].what;
        for (const buffer_access& access : spec.accesses_of(i)) {
            if (access.buffer != index) continue;
            is_in = is_in || what == op_kind::copy_in;
            if (what == op_kind::host_stage) return "a host stage uses it";
            if (tag.copied_in && !is_in) return "it is used before it is copied in";
            if (what == op_kind::stage && access.mode != access_mode::read &&
                (!tag.copied_out || is_out))
                return tag.copied_out ? "a stage writes it after it is copied out"
                                      : "a stage writes it, which would change the input";
            is_out = is_out || what == op_kind::copy_out;
        }
    }
    return nullptr;
}

} // namespace SLUICE_NAMESPACE::detail
