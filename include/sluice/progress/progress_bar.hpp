#pragma once

#include <sluice/core/report.hpp>
#include <sluice/detail/os/process.hpp>

namespace SLUICE_NAMESPACE {

/// For `on_progress`: one line that redraws itself ten times a second. Where the stream is no
/// terminal, it prints only the last.
class progress_bar {
public:
    /// Draws on `stream`, which must outlive the runs that it shows.
    explicit progress_bar(std::FILE* stream = stderr)
        : stream_(stream), is_terminal_(detail::is_terminal(stream)) {}

    /// Draws `state`, if a redraw is due. One thread at a time may call it.
    void operator()(const progress& state) {
        const bool due = state.seconds < drawn_at_ || state.seconds - drawn_at_ >= 0.1;
        if (!state.finished && !(is_terminal_ && due)) return;
        drawn_at_ = state.seconds;

        if (is_terminal_) std::fputs("\r\033[K", stream_);
        const auto items = static_cast<double>(state.items);
        if (state.total_items != 0) {
            constexpr int width = 30;
            const double share = items / static_cast<double>(state.total_items);
            const int filled = static_cast<int>(share * width);
            std::fprintf(stream_, "[%.*s%*s] %3d%%  ", filled, "##############################",
                         width - filled, "", static_cast<int>(100 * share));
        }
        std::fprintf(stream_, "%zu items  %.1f s%s", state.items, state.seconds,
                     state.finished ? "\n" : "");
        std::fflush(stream_);
    }

private:
    std::FILE* stream_;
    bool is_terminal_;
    double drawn_at_ = -1;
};

} // namespace SLUICE_NAMESPACE
