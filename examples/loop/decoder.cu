// Decodes requests that arrive over time with a small transformer, greedily and under a mask.
// It checks that running ahead changes no token, and that the logits are a CPU's.

#include "reference.hpp"
#include "server.hpp"

#include <cstdio>
#include <future>

/// Logits are of the order of 1; the GPU works in single precision and the CPU in double.
constexpr double tolerance = 1e-4;

/// The most by which a logit differs from the CPU's, or a token falls short of the CPU's choice.
double deviation(const std::vector<float>& weights, const std::vector<int>& text,
                 std::size_t prompt_length, const float* logits, bool masked) {
    model::reference cpu(weights);
    double worst = 0;
    for (std::size_t position = 0; position + 1 < text.size(); ++position) {
        const std::vector<double> expected = cpu.feed(text[position]);
        if (position + 1 < prompt_length) continue;
        const int last = text[position], chosen = text[position + 1];
        if (masked && !model::may_follow(last, chosen)) return INFINITY;
        for (int token = 0; token < model::vocabulary; ++token) {
            const float found = logits[position * model::vocabulary + token];
            if (!std::isfinite(found)) return INFINITY;
            worst = std::max(worst, std::fabs(found - expected[token]));
            if (!masked || model::may_follow(last, token))
                worst = std::max(worst, expected[token] - expected[chosen]);
        }
    }
    return worst;
}

bool decode_and_check(const std::vector<float>& weights, model::transformer& network, bool masked) {
    constexpr std::size_t logits_of_a_request = model::positions * model::vocabulary;
    const std::vector<model::request> asked = model::seeded_requests(8, 3, 40, 24);
    std::vector<model::request> blocking = asked, ahead = asked;
    sluice::device_buffer<float> log(asked.size() * logits_of_a_request);

    model::server(network, {.depth = 1, .masked = masked}).serve(blocking);
    const sluice::loop_report report =
        model::server(network, {.depth = 2, .masked = masked, .logit_log = log.data()})
            .serve(ahead);
    std::printf("%s: %zu tokens in %zu steps, %.1f%% zombies, the host waited %.1f of %.1f ms\n",
                masked ? "masked" : "greedy", report.results, report.steps,
                100 * report.zombie_share(), 1e3 * report.waited_seconds, 1e3 * report.seconds);

    std::vector<float> logits(log.size());
    const sluice::stream stream;
    sluice::copy(stream, log, logits);
    stream.sync();

    std::vector<std::future<double>> deviations(asked.size());
    for (std::size_t i = 0; i < asked.size(); ++i)
        deviations[i] = std::async(std::launch::async, [&, i] {
            return deviation(weights, ahead[i].text, asked[i].text.size(),
                             &logits[i * logits_of_a_request], masked);
        });
    bool right = true;
    for (std::size_t i = 0; i < asked.size(); ++i) {
        const std::size_t answered = ahead[i].text.size() - asked[i].text.size();
        const bool same = ahead[i].text == blocking[i].text;
        const double off = deviations[i].get();
        std::printf(
            "  request %zu: %2zu + %2zu tokens, %s the blocking loop's, logits within %.0e\n", i,
            asked[i].text.size(), answered, same ? "the same as" : "NOT", off);
        right = right && answered != 0 && same && off <= tolerance;
    }
    return right;
}

int main() {
    const std::vector<float> weights = model::seeded_weights(1);
    model::transformer network(weights);
    const bool greedy = decode_and_check(weights, network, false);
    const bool masked = decode_and_check(weights, network, true);
    return greedy && masked ? 0 : 1;
}
