#pragma once

// The words for a routed plan's lanes, buffers and steps.

#include <sluice/pipeline/detail/prepare/routed_plan.hpp>

namespace SLUICE_NAMESPACE::detail {

/// "samples, weights -> levels", unless the user named the stage.
inline std::string stage_name(const pipeline_spec& spec, int declared_step) {
    if (!spec.stage_at(declared_step).name.empty()) return spec.stage_at(declared_step).name;
    std::string sides[2];
    for (const buffer_access& access : spec.accesses_of(declared_step)) {
        const tag_spec& tag = spec.tags[access.buffer];
        if (tag.kind == tag_kind::per_slot) continue;
        std::string& side = sides[access.mode == access_mode::read ? 0 : 1];
        side.append(side.empty() ? " " : ", ").append(tag.name);
    }
    const bool both = !sides[0].empty() && !sides[1].empty();
    return format("stage%s%s%s", sides[0].c_str(), both ? " ->" : "", sides[1].c_str());
}

struct operation_words {
    const char* step; ///< Null for a stage.
    const char* lane;
    activity kind;
};

constexpr operation_words words_for(operation what) {
    switch (what) {
    case operation::kernel: return {nullptr, "compute", activity::kernel};
    case operation::upload:
    case operation::receive:
    case operation::to_device: return {"copy_in", "upload", activity::copy_in};
    case operation::unpack: return {"unpack", "upload", activity::copy_in};
    case operation::download:
    case operation::to_host: return {"copy_out", "download", activity::copy_out};
    case operation::fetch_count: return {"count", "counts", activity::bookkeeping};
    case operation::lend: return {"lend", "user", activity::sink};
    case operation::host_stage: return {nullptr, "host", activity::host_stage};
    case operation::stage_in: return {"stage_in", "staging in", activity::staging};
    case operation::pack: return {"pack", "staging in", activity::staging};
    case operation::stage_out: return {"stage_out", "staging out", activity::staging};
    case operation::read: return {"read", "source", activity::source};
    case operation::write: return {"write", "sink", activity::sink};
    case operation::place: return {"place", "packing", activity::bookkeeping};
    case operation::nothing: break;
    }
    return {"wait", "waits", activity::bookkeeping};
}

/// Which views could make a step's copy shorter. They go around a binding in host memory.
inline narrowing narrowing_for(const pipeline_spec& spec, const routed_plan& routed,
                               const routed_step& step) {
    const activity kind = words_for(step.what).kind;
    if (kind != activity::copy_in && kind != activity::copy_out) return {};
    const tag_route& route = routed.routes[step.subject];
    const path way = kind == activity::copy_out        ? route.out
                     : route.gathered != path::unbound ? route.gathered
                                                       : route.in;
    if (way != path::pinned && way != path::staged) return {};
    const narrowing of_type = spec.tags[step.subject].narrows;
    return {of_type.by_packing && kind == activity::copy_in, of_type.by_converting};
}

inline void name_plan(const pipeline_spec& spec, routed_plan& routed) {
    named_plan& names = routed.names;
    if (spec.is_schedule()) names.pass = "turn";
    names.buffers.resize(names.schedule.buffers.size());
    for (int tag = 0; tag < spec.tags.size(); ++tag)
        for (const part_spec& each : every_part)
            names.buffers[buffer_of(tag, each.which)] = spec.tags[tag].name + each.suffix;

    names.lanes.resize(names.schedule.lane_count());
    list<std::string_view> lane_words;
    for (int i = 0; i < routed.steps.size(); ++i) {
        const routed_step& step = routed.steps[i];
        const operation_words words = words_for(step.what);
        std::string name = words.step == nullptr ? stage_name(spec, step.subject) : words.step;
        if (words.step != nullptr && step.subject != none)
            name.append(" ").append(spec.tags[step.subject].name);
        names.steps.push_back({std::move(name), words.kind, narrowing_for(spec, routed, step)});

        const int lane = names.schedule.steps[i].lane;
        if (!names.lanes[lane].empty()) continue;
        lane_words.push_back(words.lane);
        const auto number =
            static_cast<int>(std::count(lane_words.begin(), lane_words.end(), words.lane));
        if (lane < spec.tags.size())
            names.lanes[lane] = spec.tags[lane].name;
        else
            names.lanes[lane] = number == 1 ? words.lane : format("%s %d", words.lane, number);
    }
}

} // namespace SLUICE_NAMESPACE::detail
