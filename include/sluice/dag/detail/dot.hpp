#pragma once

#include <sluice/dag/detail/layout.hpp>
#include <sluice/trace/detail/dot_text.hpp>

namespace SLUICE_NAMESPACE::detail {

inline std::string dot_task_node(const task_layout& layout, int index, bool knows_sms) {
    const task_piece& piece = layout.piece_at(index);
    std::string text = layout.names.steps[index].name + format("\nstream %d", piece.lane);
    if (knows_sms && piece.sms != 0)
        text += format(", %d SM%s", piece.sms, piece.sms == 1 ? "" : "s");
    if (knows_sms && piece.seconds > 0) text += format(", %.1f us", 1e6 * piece.seconds);
    return format("  n%d [label=%s%s];\n", layout.piece_of[index], dot_quoted(text).c_str(),
                  piece.sms == 0 ? ", style=rounded" : "");
}

/// The graph's edges, with a dashed one from each part of a split task to the next.
inline std::string dot_task_edges(const task_layout& layout) {
    std::string text;
    list<int> latest_piece = list<int>(layout.predecessors.size(), none);
    for (int i = 0; i < layout.pieces.size(); ++i) {
        const int task = layout.pieces[i].task;
        if (const int part_before = std::exchange(latest_piece[task], i); part_before != none)
            text += format("  n%d -> n%d [style=dashed];\n", part_before, i);
        else
            for (const int before : layout.predecessors[task])
                text += format("  n%d -> n%d;\n", latest_piece[before], i);
    }
    return text;
}

/// The graph and its schedule for Graphviz. Balanced groups are clusters.
inline std::string task_layout_to_dot(const task_layout& layout, const task_options& options) {
    const list<double> seconds = group_seconds(layout.pieces);
    list<std::string> groups(seconds.size());
    for (int i = 0; i < layout.piece_of.size(); ++i)
        if (layout.piece_of[i] != none)
            groups[layout.piece_at(i).group] += dot_task_node(layout, i, options.sms != 0);

    std::string text = "digraph tasks {\n  labeljust=l;\n  node [shape=box];\n";
    for (int i = 0; i < groups.size(); ++i)
        text += options.policy != task_policy::balanced
                    ? groups[i]
                    : format("subgraph cluster_%d {\n  label=\"group %d, %.1f us\";\n%s}\n", i, i,
                             1e6 * seconds[i], groups[i].c_str());
    return text + dot_task_edges(layout) + "}\n";
}

} // namespace SLUICE_NAMESPACE::detail
