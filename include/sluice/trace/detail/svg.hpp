#pragma once

// Timelines as one picture. It has no background, and only colours that read on white and on
// black alike: a page's theme need not be the one that its images are told of.

#include <sluice/trace/detail/make_report.hpp>

namespace SLUICE_NAMESPACE::detail::traces {

class svg_writer {
public:
    /// One above the other, on one time axis.
    explicit svg_writer(const std::vector<timeline>& runs) {
        for (const timeline& run : runs) seconds_ = std::max(seconds_, run.seconds());
        if (seconds_ <= 0) seconds_ = 1e-3;
        for (const timeline& run : runs) write_run(run);
        write_axis();
    }

    std::string take() const {
        return format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" )"
                      R"(viewBox="0 0 %d %d" role="img" fill="%s" font-size="13" )"
                      R"(font-family="Helvetica, Arial, sans-serif">)"
                      "\n",
                      width, y_, width, y_, ink)
            .append(body_)
            .append("</svg>\n");
    }

private:
    static constexpr int width = 900;
    static constexpr int left = 112;
    static constexpr int plot = 700;
    static constexpr int row = 22;
    static constexpr int most_tracks = 32;
    static constexpr const char* ink = "#737b85";

    double x_of(double time) const noexcept { return left + plot * time / seconds_; }

    /// `content` is XML already.
    void add_text(double x, double y, const char* attributes, const std::string& content) {
        body_ += format(R"(<text x="%s" y="%s"%s>%s</text>)"
                        "\n",
                        decimal(x, 1).c_str(), decimal(y, 1).c_str(), attributes, content.c_str());
    }

    void add_box(double x, double y, double across, double down, const char* colour,
                 const std::string& rest = "/>") {
        body_ += format(R"(<rect x="%s" y="%s" width="%s" height="%s" fill="%s"%s)"
                        "\n",
                        decimal(x, 2).c_str(), decimal(y, 2).c_str(), decimal(across, 2).c_str(),
                        decimal(down, 2).c_str(), colour, rest.c_str());
    }

    void write_run(const timeline& run) {
        const trace_report report = make_report(run);
        y_ += 22;
        add_text(left, y_, R"( font-size="15" font-weight="bold")",
                 xml_text(summary_of(run, report, 48)));
        y_ += 9;
        for (const lane_records& lane : by_lane(run)) write_lane(run, lane, report.seconds);
        y_ += 14;
        add_text(left, y_, R"( font-size="12")", xml_text(shortened(report.finding, 135)));
        y_ += 12;
    }

    void write_lane(const timeline& run, const lane_records& lane, double run_seconds) {
        const bool is_dense =
            static_cast<double>(lane.records.size()) * 3 > x_of(run_seconds) - left;
        const std::vector<int> tracks = assign_tracks(lane.records);
        const int shown = is_dense ? 1 : std::min(std::ranges::max(tracks) + 1, most_tracks);
        const int height = shown <= 2 ? row + 6 * (shown - 1) : std::max(row + 6, 4 * shown);
        const double baseline = y_ + height / 2.0 + 4.5;
        add_text(left - 10, baseline, R"( text-anchor="end")",
                 xml_text(shortened(run.names.lanes[lane.lane], 14)));
        add_box(left, y_, x_of(run_seconds) - left, height, ink, R"( opacity="0.14"/>)");
        if (is_dense) write_shares(run, lane.records);
        for (std::size_t i = 0; !is_dense && i < lane.records.size(); ++i) {
            const double down = static_cast<double>(height) / shown;
            write_step(run, *lane.records[i], y_ + tracks[i] % shown * down, down);
        }
        add_text(x_of(run_seconds) + 10, baseline, "",
                 percent_text(covered_seconds(lane.records), run_seconds) + " busy");
        y_ += height + 5;
    }

    void write_step(const timeline& run, const record& each, double y, double down) {
        const step_label& label = run.label_of(each);
        const double x = x_of(each.start);
        const double across = x_of(each.end) - x;
        add_box(x, y, std::max(0.5, across - (across > 4 ? 0.8 : 0)), down,
                style_of(label.kind).colours[each.pass % 2],
                format("><title>%s, %s %zu: %s</title></rect>", xml_text(label.name).c_str(),
                       run.names.pass, each.pass, duration_text(each.end - each.start).c_str()));

        const bool by_number = run.names.schedule.repeats;
        const double character_width = by_number ? 5.6 : 6.5;
        const auto room = static_cast<std::size_t>(std::max(0.0, across - 2) / character_width);
        if (down < 12 || (!by_number && room < 4)) return;
        const std::string text = by_number ? format("%zu", each.pass) : shortened(label.name, room);
        if (character_count(text) <= room)
            add_text(x + across / 2 - 0.4, y + down / 2 + 3.6,
                     R"( font-size="10" fill="#fff" text-anchor="middle" pointer-events="none")",
                     xml_text(text));
    }

    // Where steps are too thin to see, a column's height is the share of it that the lane is busy.
    void write_shares(const timeline& run, const selection& records) {
        constexpr int column = 2;
        std::string outline;
        int level = 0;
        int x = left;
        for (const double share : covered_shares(records, seconds_, plot / column)) {
            const int next =
                share <= 0 ? 0 : std::max(1, static_cast<int>(std::lround(share * row)));
            if (next != level) outline += format("H%dV%d", x, y_ + row - next);
            level = next;
            x += column;
        }
        body_ += format(R"(<path fill="%s" d="M%d %d%sH%dV%dZ"/>)"
                        "\n",
                        style_of(run.names.steps[heaviest_step(run, records)].kind).colours[0],
                        left, y_ + row, outline.c_str(), x, y_ + row);
    }

    void write_axis() {
        const auto [unit, name] = seconds_ >= 5      ? std::pair(1.0, "s")
                                  : seconds_ >= 5e-3 ? std::pair(1e-3, "ms")
                                  : seconds_ >= 5e-6 ? std::pair(1e-6, "us")
                                                     : std::pair(1e-9, "ns");
        // In units: 1, 2, 5, 10, 20 and so on.
        long long spacing = 1;
        for (int i = 0; seconds_ / unit > 10.0 * static_cast<double>(spacing); ++i)
            spacing = i % 3 == 1 ? spacing / 2 * 5 : spacing * 2;

        y_ += 4;
        add_box(left, y_, plot, 1, ink);
        for (long long tick = 0; static_cast<double>(tick) * unit <= seconds_; tick += spacing) {
            const double x = x_of(static_cast<double>(tick) * unit);
            add_box(x - 0.5, y_, 1, 5, ink);
            add_text(x, y_ + 19, R"( font-size="12" text-anchor="middle")",
                     tick == 0 ? "0" : format("%lld %s", tick, name));
        }
        y_ += 28;
    }

    std::string body_;
    double seconds_ = 0;
    int y_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail::traces
