// soak RUNS: shaken runs of mixed sizes and kinds of memory. Every result must be right, and memory
// must stay flat once the pipelines are warm. The device's figure needs the GPU to itself.

#include <sluice/pipeline.hpp>

#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

namespace {

constexpr int threads = 4;
constexpr std::size_t longest = 20'000;

struct input : sluice::buffer<unsigned> {};
struct output : sluice::buffer<unsigned> {};

void mix(sluice::chunk c, sluice::device_span<const unsigned> in,
         sluice::device_span<unsigned> out) {
    sluice::for_each(c.stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = in[i] * 2654435761U + 1; });
}

class worker {
public:
    explicit worker(unsigned seed)
        : random_(seed), pipeline_(sluice::make_pipeline()
                                       .copy_in<input>()
                                       .compute<sluice::reads<input>, sluice::writes<output>>(mix)
                                       .copy_out<output>()
                                       .build({.depth = 2,
                                               .chunk_items = 4096,
                                               .threads = 2,
                                               .debug = {.shake_seed = seed}})) {}

    /// Sizes are spread evenly over their number of bits.
    bool run_once() {
        const std::size_t count = random_() % (longest >> random_() % 15);
        const std::span<unsigned> in = draw_memory().first(count), out = draw_memory().last(count);
        const auto salt = static_cast<unsigned>(random_());
        for (unsigned i = 0; i < count; ++i) in[i] = salt + i;
        pipeline_.run(sluice::from<input>(in), sluice::to<output>(out));
        for (unsigned i = 0; i < count; ++i)
            if (out[i] != (salt + i) * 2654435761U + 1) return false;
        return true;
    }

private:
    std::span<unsigned> draw_memory() {
        return random_() % 2 == 0 ? std::span<unsigned>(pinned_) : std::span<unsigned>(pageable_);
    }

    std::mt19937 random_;
    sluice::pinned_buffer<unsigned> pinned_{2 * longest};
    std::vector<unsigned> pageable_ = std::vector<unsigned>(2 * longest);
    sluice::pipeline<sluice::inputs<input>, sluice::outputs<output>> pipeline_;
};

struct memory_use {
    long device_kib = 0;
    long resident_kib = 0;

    static memory_use now() {
        std::size_t available = 0, total = 0;
        sluice::throw_if_failed(sluice::detail::api::device_memory(available, total));
        long pages = 0, resident = 0;
        std::ifstream("/proc/self/statm") >> pages >> resident;
        return {static_cast<long>((total - available) / 1024),
                resident * sysconf(_SC_PAGESIZE) / 1024};
    }
};

} // namespace

int main(int argc, char** argv) {
    const long runs = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
    if (runs < 1000) {
        std::fputs("usage: soak RUNS, at least 1000\n", stderr);
        return 2;
    }
    std::atomic<long> started = 0, wrong = 0;
    std::vector<memory_use> uses;
    std::barrier measure(threads, [&]() noexcept { uses.push_back(memory_use::now()); });
    std::vector<std::jthread> pool;
    for (unsigned seed = 1; seed <= threads; ++seed) {
        pool.emplace_back([&, seed] {
            worker own(seed);
            for (const long until : {runs / 10, runs}) {
                while (started++ < until) wrong += own.run_once() ? 0 : 1;
                --started;
                measure.arrive_and_wait();
            }
        });
    }
    pool.clear();

    const long device = uses[1].device_kib - uses[0].device_kib;
    const long resident = uses[1].resident_kib - uses[0].resident_kib;
    std::printf("%ld runs, %ld wrong; after the first tenth, device memory grew by %ld KiB and "
                "resident memory by %ld KiB\n",
                started.load(), wrong.load(), device, resident);
    return wrong == 0 && device <= 0 && resident < 4096 ? 0 : 1;
}
