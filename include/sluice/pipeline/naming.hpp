#pragma once

// The words for a routed plan's lanes, buffers and steps.

#include <sluice/pipeline/blueprint.hpp>
#include <sluice/pipeline/routed_plan.hpp>

#include <string>

namespace sluice::detail::inline SLUICE_ABI {

/// "samples, weights -> levels", unless the user named the stage.
inline std::string stage_name(const blueprint& print, int declared_step) {
    const std::string& given = print.stages[print.steps.origins[declared_step].subject].name;
    if (!given.empty()) return given;
    std::string sides[2];
    for (const buffer_access& access : print.steps.schedule.steps[declared_step].accesses) {
        const tag_spec& spec = print.tags[access.buffer];
        if (spec.kind == tag_kind::per_slot) continue;
        std::string& side = sides[access.mode == access_mode::read ? 0 : 1];
        side.append(side.empty() ? " " : ", ").append(spec.name());
    }
    const bool both = !sides[0].empty() && !sides[1].empty();
    return format("stage%s%s%s", sides[0].c_str(), both ? " ->" : "", sides[1].c_str());
}

inline void name_plan(const blueprint& print, routed_plan& routed) {
    struct wording {
        const char* step;
        const char* lane;
        activity kind;
    };
    // In the order of `operation`, and of `part`.
    static constexpr wording words[] = {{"wait", "waits", activity::bookkeeping},
                                        {"", "compute", activity::kernel},
                                        {"copy_in", "upload", activity::copy_in},
                                        {"copy_out", "download", activity::copy_out},
                                        {"copy_in", "upload", activity::copy_in},
                                        {"copy_out", "download", activity::copy_out},
                                        {"count", "counts", activity::bookkeeping},
                                        {"", "host", activity::host_stage},
                                        {"stage_in", "staging in", activity::staging},
                                        {"stage_out", "staging out", activity::staging},
                                        {"read", "source", activity::source},
                                        {"write", "sink", activity::sink},
                                        {"place", "packing", activity::bookkeeping}};
    static constexpr const char* parts[] = {
        "", " (pinned)", " (count)", " (pinned count)", " (order in)", " (order out)"};

    named_plan& names = routed.names;
    if (print.declared.how == style::schedule) names.pass = "turn";
    names.buffers.resize(names.schedule.buffers.size());
    for (int i = 0; i < names.buffers.size(); ++i)
        if (const tag_spec& spec = print.tags[i / parts_per_tag]; spec.kind != tag_kind::label)
            names.buffers[i] = spec.name().append(parts[i % parts_per_tag]);

    names.lanes.resize(names.schedule.lane_count());
    names.steps.resize(routed.steps.size());
    list<const char*> lane_words;
    for (int i = 0; i < routed.steps.size(); ++i) {
        const routed_step& step = routed.steps[i];
        const wording& word = words[static_cast<int>(step.what)];
        names.steps[i].kind = word.kind;
        if (*word.step == '\0')
            names.steps[i].name = stage_name(print, step.subject);
        else if (step.subject == none)
            names.steps[i].name = word.step;
        else
            names.steps[i].name =
                format("%s %s", word.step, print.tags[step.subject].name().c_str());

        const int lane = names.schedule.steps[i].lane;
        if (!names.lanes[lane].empty()) continue;
        int namesakes = 1;
        for (const char* earlier : lane_words)
            namesakes += std::strcmp(earlier, word.lane) == 0 ? 1 : 0;
        lane_words.push_back(word.lane);
        if (lane < print.tags.size())
            names.lanes[lane] = print.tags[lane].name();
        else
            names.lanes[lane] = namesakes == 1 ? word.lane : format("%s %d", word.lane, namesakes);
    }
}

} // namespace sluice::detail::inline SLUICE_ABI
