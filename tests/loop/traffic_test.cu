#include <loop/toy_decoder.hpp>

namespace traffic_test {

using loop_support::toy_decoder;

struct served {
    std::vector<loop_support::words> tokens;
    std::vector<sluice::request_end> ends;
    std::size_t zombies = 0;
    int resumptions = 0;
};

/// Serves requests that arrive, stop, and are cancelled and preempted as the seed says.
served serve(std::uint32_t seed, const sluice::loop_options& options) {
    constexpr std::size_t count = 12;
    const auto draw = [seed](std::size_t about, std::size_t what, std::size_t limit) {
        return sluice::detail::scramble(sluice::detail::scramble(seed, about), what) % limit;
    };
    const support::delays delays(options.depth == 1 ? 0 : seed);
    toy_decoder decoder({.rows = static_cast<int>(1 + seed % 4),
                         .cells = seed % 3 == 0 ? 18 : 100,
                         .split = seed / 4 % 2 == 1,
                         .options = options});
    std::size_t tick = 100;
    decoder.on_poll = [&](bool) {
        ++tick;
        if (const std::size_t id = decoder.requests.size(); id < count && draw(tick, 0, 3) == 0)
            decoder.submit({.prompt = support::noise(1 + draw(id, 0, 6), seed + id),
                            .max_tokens = static_cast<int>(1 + draw(id, 1, 12)),
                            .stop_after = 1 + draw(id, 2, 14)});
        for (std::size_t id = 0; id < decoder.requests.size(); ++id) {
            if (decoder.requests[id].tokens.size() == draw(id, 3, 24)) decoder.batch.cancel(id);
            if (draw(tick, 10 + id, 20) == 0) decoder.batch.preempt(id);
            if (draw(tick, 30 + id, 3) == 0) decoder.batch.resume(id);
        }
        return decoder.requests.size() < count ||
               std::any_of(
                   decoder.requests.begin(), decoder.requests.end(),
                   [](const toy_decoder::request& each) { return !each.why; });
    };

    served result;
    result.zombies = decoder.batch.run().zombies;
    for (toy_decoder::request& each : decoder.requests) {
        if (each.why == sluice::request_end::cancelled) each.stop_after = each.tokens.size();
        result.tokens.push_back(each.tokens);
        result.ends.push_back(each.why.value());
        result.resumptions += std::max(0, each.admissions - 1);
    }
    decoder.expect_all_complete();
    return result;
}

TEST(BatchTraffic, RandomArrivalsStopsAndCancellationsMatchTheBlockingLoop) {
    std::size_t zombies = 0;
    int resumptions = 0;
    for (std::uint32_t seed = 1; seed <= 40; ++seed) {
        SCOPED_TRACE(seed);
        const served blocking = serve(seed, {.depth = 1});
        const served ahead = serve(seed, {.depth = static_cast<int>(2 + seed / 8 % 3),
                                          .replay = seed % 5 != 0,
                                          .debug = {.shake_seed = seed % 7 == 0 ? seed : 0}});
        EXPECT_EQ(ahead.tokens, blocking.tokens);
        EXPECT_EQ(ahead.ends, blocking.ends);
        EXPECT_EQ(blocking.zombies, 0U);
        zombies += ahead.zombies;
        resumptions += ahead.resumptions;
    }
    EXPECT_GT(zombies, 100U);
    EXPECT_GT(resumptions, 40);
}

} // namespace traffic_test
