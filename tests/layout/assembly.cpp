// Runs each piece of assembly. check_headers.py compiles it with -masm=intel.

#include <sluice/detail/os/futex.hpp>
#include <sluice/detail/os/shared_cache.hpp>
#include <sluice/detail/os/streaming_copy.hpp>

#include <vector>

int main() {
    using namespace sluice::detail;
    std::vector<char> from(5003);
    for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<char>(i % 101);

    spin_pause();
    static_cast<void>(can_share_lines());
    for (int kind = 0; kind <= static_cast<int>(best_store_kind()); ++kind) {
        std::vector<char> to(from.size());
        streaming_copy(static_cast<store_kind>(kind), to.data(), from.data(), from.size());
        share_lines(to.data(), to.size());
        if (to != from) return 1;
    }
}
