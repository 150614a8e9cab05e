// Writes every export for check_exports.py to parse: write_exports STEM NAME CHUNKS

#include "made_up.hpp"

#include <sluice/trace.hpp>

#include <clocale>
#include <fstream>

namespace {

namespace traces = sluice::detail::traces;
using namespace made_up;

/// Its title, a lane, a step and a buffer are all called `name`.
timeline run_called(const std::string& name, std::size_t chunks) {
    timeline run = simulate({{"up", activity::copy_in, 1 * ms},
                             {name, activity::kernel, 3 * ms, 2},
                             {"down", activity::copy_out, 0.7 * ms}},
                            {.chunks = chunks});
    run.title = name;
    const int buffer = run.names.schedule.buffers.size();
    run.names.schedule.buffers.push_back(sluice::detail::sharing::per_slot);
    run.names.buffers.push_back(name);
    run.names.schedule.steps[1].accesses.push_back({buffer, sluice::detail::access_mode::write});
    run.names.schedule.steps[2].waits.push_back({1, sluice::detail::reach::same_chunk, buffer});
    return run;
}

bool save(const std::string& path, const std::string& text) {
    return (std::ofstream(path) << text).flush().good();
}

bool write_all(const std::string& stem, const timeline& run) {
    const sluice::plan_description plan{run.names};
    return save(stem + ".txt", traces::terminal_report(run) + sluice::to_text(plan)) &&
           save(stem + ".json", traces::chrome_json_writer(run).take()) &&
           save(stem + ".svg", traces::svg_writer({run, run}).take()) &&
           save(stem + ".dot", sluice::to_dot(plan));
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    std::setlocale(LC_ALL, ""); // As a user's program may, which can make printf write "1,5".
    const std::size_t chunks = std::stoul(argv[3]);
    return write_all(argv[1], chunks == 0 ? timeline{} : run_called(argv[2], chunks)) ? 0 : 1;
}
