#pragma once

// The report for a terminal: 100 columns, with no escape codes.

#include <sluice/trace/detail/make_report.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

inline std::string padded(std::string text, std::size_t width) {
    text.append(width - std::min(width, character_count(text)), ' ');
    return text;
}

inline std::string bar_of(const selection& records, double seconds, int columns) {
    std::string bar;
    for (const double share : covered_shares(records, seconds, columns))
        bar += share <= 0 ? ' ' : share < 0.3 ? '.' : share < 0.6 ? '-' : share < 0.9 ? '=' : '#';
    return bar;
}

inline std::string paragraph(const char* heading, std::size_t indent, std::string_view text) {
    const std::size_t room = 100 - indent;
    std::string lines;
    for (; !text.empty(); heading = "") {
        std::size_t end = text.size() <= room ? text.size() : text.rfind(' ', room);
        if (end == std::string_view::npos) end = std::min(text.size(), text.find(' '));
        lines.append(padded(heading, indent)).append(text.substr(0, end)).append("\n");
        text.remove_prefix(std::min(text.size(), end + 1));
    }
    return lines;
}

inline std::string link_text(const trace_report& report) {
    const auto way = [](double rate) { return rate > 0 ? rate_text(rate) : "nothing"; };
    if (report.upload_bytes_per_second + report.download_bytes_per_second == 0) return "no copies";
    return format("%s in and %s out, while copying", way(report.upload_bytes_per_second).c_str(),
                  way(report.download_bytes_per_second).c_str());
}

inline std::string overlap_text(const trace_report& report) {
    return format("%sx of a possible %sx (%s of work, which could fit in %s)",
                  decimal(ratio(report.work_seconds, report.seconds), 2).c_str(),
                  decimal(ratio(report.work_seconds, report.best_seconds), 2).c_str(),
                  duration_text(report.work_seconds).c_str(),
                  duration_text(report.best_seconds).c_str());
}

inline std::string terminal_report(const timeline& run) {
    constexpr int columns = 64;
    constexpr std::size_t longest_name = 22;
    const trace_report report = make_report(run);
    std::size_t indent = 9;
    for (const lane_report& lane : report.lanes)
        indent = std::max(indent, character_count(shortened(lane.name, longest_name)) + 2);

    std::string text = summary_of(run, report, 50) + "\n";
    for (const lane_records& lane : by_lane(run))
        text += format("%s|%s| %4s busy\n",
                       padded(shortened(run.names.lanes[lane.lane], longest_name), indent).c_str(),
                       bar_of(lane.records, report.seconds, columns).c_str(),
                       percent_text(covered_seconds(lane.records), report.seconds).c_str());
    if (report.best_seconds > 0) {
        text += paragraph("Link", indent, link_text(report));
        text += paragraph("Overlap", indent, overlap_text(report));
    }
    text += paragraph("Verdict", indent, report.finding);
    text += paragraph("Next", indent, report.advice);
    if (report.upload_bytes + report.download_bytes != 0)
        text += paragraph("Moved", indent,
                          format("%s in and %s out", size_text(report.upload_bytes).c_str(),
                                 size_text(report.download_bytes).c_str()));
    return text;
}

} // namespace SLUICE_NAMESPACE::detail::traces
