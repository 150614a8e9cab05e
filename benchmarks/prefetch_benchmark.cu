// start_prefetch against a hand-written ring: a data loader, weight streaming, and the cost of
// next.

#include <baselines/ring.cuh>
#include <sluice/pipeline.hpp>

#include <chrono>
#include <set>

namespace {

using plain::kib, plain::mib, plain::memory, plain::word;

struct words : sluice::buffer<word> {};

auto build_upload(std::size_t width, const sluice::options& options = {}) {
    return sluice::make_pipeline().copy_in<words>().width<words>(width).copy_out<words>().build(
        options);
}

__device__ long long nanoseconds() {
    long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void spin(long long duration) {
    for (const long long start = nanoseconds(); nanoseconds() - start < duration;) {
    }
}

/// The user's side. A step checks its words last, so a slot that is reused too early shows.
struct consumer {
    sluice::stream on;
    plain::checker checker;

    void step(double seconds, const word* data, std::size_t count, plain::origin from) const {
        spin<<<1, 1, 0, on>>>(std::llround(1e9 * seconds));
        checker.add(data, count, from, on);
    }

    /// `loop` must give the steps `count` right words.
    bench::rival rival(std::string name, std::size_t count,
                       const std::function<void()>& loop) const {
        const auto run = [this, loop] {
            loop();
            on.sync();
        };
        return {std::move(name), run, [this] { checker.take(); },
                [this, count] { return checker.take() == count; }};
    }
};

/// Batches of 256 shuffled rows of 147 KiB into a step of 2 ms, for three epochs.
void loader(benchmark::State& state) {
    constexpr std::size_t width = 147 * kib / sizeof(word), rows = 256, batch_words = rows * width;
    constexpr std::size_t epoch_rows = 24 * rows, epochs = 3, batches = 24 * epochs;
    const std::span<const word> data = plain::source(memory::pageable).first(epoch_rows * width);
    std::vector<std::uint32_t> order;
    for (unsigned epoch = 1; epoch <= epochs; ++epoch)
        std::ranges::copy(plain::shuffled(epoch_rows, epoch_rows, epoch),
                          std::back_inserter(order));
    const auto device_order = plain::on_device(order);
    const auto row = [&](std::size_t i) { return &data[order[i] * width]; };

    const consumer user;
    std::optional<sluice::timed_event> first_done;
    const auto step = [&](std::size_t i, const word* batch) {
        user.step(2e-3, batch, batch_words, {0, &device_order[i * rows], width});
        if (i == 0) first_done = user.on.record_timed();
    };
    bench::timings from_second;
    const auto rival = [&](const std::string& name, const std::function<void()>& loop) {
        return user.rival(name, batches * batch_words, [&, name, loop] {
            loop();
            const sluice::timed_event last_done = user.on.record_timed();
            user.on.sync();
            float ms = 0;
            bench::must(cudaEventElapsedTime(&ms, first_done->get(), last_done.get()));
            from_second.add(name, 1e-3 * ms);
        });
    };

    plain::hand_gather gather;
    const auto resident = plain::device_array<word>(batches * batch_words);
    gather.upload(resident.get(), order.size(), width, row, user.on);
    const auto on_device = [&] {
        for (std::size_t i = 0; i < batches; ++i) step(i, &resident[i * batch_words]);
    };

    const plain::hand_ring ring(batch_words);
    const auto by_hand = [&] {
        const auto fill = [&](std::size_t i, word* slot, cudaStream_t on) {
            gather.upload(slot, rows, width, [&](std::size_t r) { return row(i * rows + r); }, on);
        };
        ring.run(batches, user.on, fill, step);
    };

    auto pipeline = build_upload(width, {.chunk_items = rows});
    std::set<const word*> slots;
    const auto prefetched = [&] {
        slots.clear();
        auto run = pipeline.start_prefetch<words>(
            sluice::from<words>(sluice::indexed(data, order, width)));
        while (const auto batch = run.next(user.on)) {
            step(batch.index(), batch.get<words>().data());
            slots.insert(batch.get<words>().data());
        }
    };

    bench::race(state, {rival("resident", on_device), rival("hand_ring", by_hand),
                        rival("sluice", prefetched)});
    const double floor = from_second.median("resident");
    state.counters["hand_ring_over_resident"] = from_second.median("hand_ring") / floor;
    bench::report_ceiling(state, "prefetch_over_resident", from_second.median("sluice") / floor);
    bench::report_ceiling(state, "prefetch_slots", static_cast<double>(slots.size()));
}

/// Six passes over 17 layers. A layer's kernel takes 0.8 of its copy, and each pass ends in a sync.
void weights(benchmark::State& state, memory host) {
    constexpr std::size_t passes = 6, mib_of_words = mib / sizeof(word);
    const std::span<const word> all = plain::source(host);
    std::vector<std::span<const word>> layers;
    std::size_t total = 0;
    for (const std::size_t size :
         {128, 16, 48, 16, 48, 16, 48, 16, 48, 16, 48, 16, 48, 16, 48, 16, 48})
        total += layers.emplace_back(all.subspan(total, size * mib_of_words)).size();

    const plain::stream link_stream;
    const bench::rival link = plain::link(passes * total, true, link_stream);
    const double seconds_a_word =
        bench::median_seconds(3, plain::link(total, true, link_stream).run) /
        static_cast<double>(total);
    const consumer user;
    const auto step = [&](std::size_t layer, const word* slot) {
        const std::size_t count = layers[layer].size();
        user.step(0.8 * seconds_a_word * static_cast<double>(count), slot, count,
                  {static_cast<std::size_t>(layers[layer].data() - all.data())});
        if (layer + 1 == layers.size()) user.on.sync();
    };

    plain::hand_gather gather;
    const plain::hand_ring ring(layers[0].size());
    const auto fill = [&](std::size_t i, word* slot, cudaStream_t on) {
        constexpr std::size_t width = 256 * kib / sizeof(word);
        const std::span<const word> layer = layers[i % layers.size()];
        if (host == memory::pinned) return plain::copy_words(layer, slot, on);
        gather.upload(
            slot, layer.size() / width, width, [&](std::size_t r) { return &layer[r * width]; },
            on);
    };
    const auto by_hand = [&] {
        ring.run(passes * layers.size(), user.on, fill,
                 [&](std::size_t i, const word* slot) { step(i % layers.size(), slot); });
    };

    auto pipeline = build_upload(1);
    const auto prefetched = [&] {
        auto run = pipeline.start_prefetch<words>(sluice::from<words>(sluice::each(layers)),
                                                  sluice::passes(passes));
        while (const auto layer = run.next(user.on)) step(layer.index(), layer.get<words>().data());
    };

    const bench::timings times =
        bench::race(state, {link, user.rival("hand_ring", passes * total, by_hand),
                            user.rival("sluice", passes * total, prefetched)});
    state.counters["depth"] = pipeline.options().depth;
    state.counters["hand_ring_over_link"] = times.median("hand_ring") / times.median("link");
    bench::report_ceiling(
        state, host == memory::pinned ? "weights_pinned_over_link" : "weights_pageable_over_link",
        times.median("sluice") / times.median("link"));
}

/// Taking a chunk that is ready and giving it back, against the two calls that a ring makes.
void next(benchmark::State& state) {
    constexpr std::size_t count = 64 * kib;
    const std::span<const word> data = plain::source(memory::pinned);
    const consumer user;
    auto pipeline = build_upload(1, {.chunk_items = count});
    auto run = pipeline.start_prefetch<words>(sluice::from<words>(data), sluice::endless);
    const plain::event ready, released;
    bench::must(cudaEventRecord(ready, user.on));

    const auto by_hand = [&] {
        bench::must(cudaStreamWaitEvent(user.on, ready));
        bench::must(cudaEventRecord(released, user.on));
    };
    const auto is_right = [&] {
        const auto batch = run.next(user.on);
        user.step(0, batch.get<words>().data(), count, {batch.index() * count});
        return user.checker.take() == count;
    };
    // It spins, since a thread that has slept is slow for a while.
    const auto let_the_run_catch_up = [] {
        using clock = std::chrono::steady_clock;
        for (const auto end = clock::now() + std::chrono::microseconds(300); clock::now() < end;) {
        }
    };
    const bench::timings times =
        bench::race(state, {{"hand_ring", by_hand, {}, {}, let_the_run_catch_up},
                            {"sluice",
                             [&] { const auto batch = run.next(user.on); },
                             {},
                             is_right,
                             let_the_run_catch_up}});
    state.counters["p99_us"] = 1e6 * times.quantile("sluice", 0.99);
    bench::report_ceiling(state, "prefetch_next_us", 1e6 * times.median("sluice"));
}

const bool registered = [] {
    bench::add_case("loader", 5, loader);
    bench::add_case("weights/pinned", 5,
                    [](benchmark::State& state) { weights(state, memory::pinned); });
    bench::add_case("weights/pageable", 5,
                    [](benchmark::State& state) { weights(state, memory::pageable); });
    bench::add_case("next", 501, next);
    return true;
}();

} // namespace
