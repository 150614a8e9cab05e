// However a run ends, the next one on the same sources and sinks loses and repeats nothing.

#include <support/endings.hpp>
#include <support/files.hpp>
#include <support/pipelines.hpp>

#include <functional>
#include <numeric>

namespace resuming_test {

using namespace support;
using sluice::file_sink, sluice::file_source, sluice::flow, sluice::from, sluice::to;

struct pushed : sluice::buffer<word> {};

enum class ending {
    finish,
    cancel,
    stop,
    exception,
    failed_call,
    dropped_prefetch,
    dropped_feed,
    count
};

/// Runs one file into another in as many tries as it takes. Each try ends as the seed has it.
class resumed_job {
public:
    explicit resumed_job(unsigned seed) : random_(seed), input_(noise(below(600), seed)) {
        const sluice::options options{.depth = 1 + static_cast<int>(below(4)),
                                      .chunk_items = 1 + below(40)};
        const auto body = [this](sluice::chunk c, in_span in, out_span out) {
            if (c.index == throws_at_) throw std::runtime_error("a passing fault");
            mix_body(c, in, out);
        };
        plain_.emplace(simple(body).build(options));
        prefetched_.emplace(simple(body).copy_out<source>().build(options));
        fed_.emplace(simple(body).copy_in<pushed>().copy_out<pushed>().build(options));
    }

    void check() {
        for (int attempt = 0; attempt < 12; ++attempt) {
            const auto how =
                attempt == 11 ? ending::finish
                              : static_cast<ending>(1 + below(static_cast<int>(ending::count) - 1));
            SCOPED_TRACE("attempt " + std::to_string(attempt) + ", ending " +
                         std::to_string(static_cast<int>(how)));
            throws_at_ = how == ending::exception ? below(8) : SIZE_MAX;
            try {
                done_ += attempt_with(how, below(8));
                has_committed_ = true;
            } catch (const sluice::error& failed) {
                EXPECT_TRUE(how == ending::exception || how == ending::failed_call)
                    << failed.what();
            }
            ASSERT_EQ(output_.values<word>(), has_committed_ ? mixed(part(0, done_)) : old_);
        }
        EXPECT_EQ(done_, input_.size());
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    words part(std::size_t first, std::size_t count) const {
        return to_vector(std::span(input_).subspan(first, count));
    }

    /// Returns the items that the user got.
    std::size_t attempt_with(ending how, std::size_t chunks) {
        switch (how) {
        case ending::cancel: {
            auto pending = plain_->run_async(from<source>(in_), to<result>(out_));
            sluice::detail::sleep_for(50e-6 * static_cast<double>(chunks));
            pending.cancel();
            return pending.wait().items;
        }
        case ending::stop:
            return run(*plain_, in_, out_, sluice::on_progress([&](const sluice::progress&) {
                       return chunks-- == 0 ? flow::stop : flow::proceed;
                   }))
                .items;
        case ending::failed_call: return run_with_a_failed_call();
        case ending::dropped_prefetch: return prefetch(chunks);
        case ending::dropped_feed: return feed(chunks);
        default: return run(*plain_, in_, out_).items;
        }
    }

    std::size_t run_with_a_failed_call() {
#if defined(SLUICE_HOST_BACKEND)
        const sluice::simulation simulation;
        simulation.fail_call(1 + static_cast<int>(below(80)));
#else
        throws_at_ = below(8); // A GPU's calls cannot be made to fail.
#endif
        return run(*plain_, in_, out_).items;
    }

    std::size_t prefetch(std::size_t chunks) {
        auto batches = prefetched_->start_prefetch<source>(from<source>(in_), to<result>(out_));
        std::size_t items = 0;
        for (; chunks != 0; --chunks) {
            const auto batch = batches.next(stream_);
            if (!batch) break;
            words seen(batch.items());
            sluice::copy(stream_, batch.get<source>(), seen);
            stream_.sync();
            EXPECT_EQ(seen, part(done_ + items, seen.size()));
            items += seen.size();
        }
        sluice::detail::sleep_for(100e-6 * static_cast<double>(below(3)));
        return items;
    }

    std::size_t feed(std::size_t chunks) {
        auto live = fed_->start_feed<pushed, pushed>(from<source>(in_), to<result>(out_));
        std::span<const word> rest = std::span(input_).subspan(done_);
        std::size_t items = 0;
        while (chunks != 0 && done_ + items != input_.size()) {
            rest = rest.subspan(live.try_push(rest.first(std::min(rest.size(), 1 + below(90)))));
            live.flush();
            chunks -=
                live.try_take([&](std::span<const word> chunk) { items += chunk.size(); }) ? 1 : 0;
        }
        if (below(2) == 0) live.cancel();
        return items;
    }

    std::mt19937 random_;
    const words input_;
    const words old_ = noise(50, 99);
    temporary_file source_file_{input_};
    temporary_file output_{old_};
    file_source in_{source_file_.path()};
    file_sink out_{output_.path()};
    sluice::stream stream_;
    std::size_t throws_at_ = SIZE_MAX;
    std::size_t done_ = 0;
    bool has_committed_ = false;
    std::optional<simple_pipeline> plain_;
    std::optional<sluice::pipeline<sluice::inputs<source>, sluice::outputs<result, source>>>
        prefetched_;
    std::optional<sluice::pipeline<sluice::inputs<source, pushed>, sluice::outputs<result, pushed>>>
        fed_;
};

TEST(Resuming, AfterRandomEndingsLosesAndRepeatsNothing) {
    for (unsigned seed = 1; seed <= 40 && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        resumed_job(seed).check();
    }
}

/// Counts up to 1000, at most 30 at a call.
struct counter {
    word next = 0;
    std::function<void(word)> before_call{};

    std::size_t operator()(std::span<word> room) {
        if (before_call) before_call(next);
        room = room.first(std::min<std::size_t>({room.size(), 1000 - next, 30}));
        std::iota(room.begin(), room.end(), next);
        next += static_cast<word>(room.size());
        return room.size();
    }
};

/// Takes one batch, once the source has given a second.
template <class Source>
void leave_early(simple_pipeline& pipeline, Source&& given) {
    const sluice::stream stream;
    std::atomic<bool> is_ahead{false};
    auto batches =
        pipeline.start_prefetch<result>(from<source>(std::forward<Source>(given)),
                                        sluice::on_progress([&](const sluice::progress& now) {
                                            is_ahead = is_ahead || now.items > 100;
                                        }));
    static_cast<void>(batches.next(stream));
    while (!is_ahead) std::this_thread::yield();
}

TEST(Resuming, ASourceThatCannotGoBackSaysSo) {
    simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 100});
    const words values = noise(1000);
    collector sink;
    const test_pipe pipe;
    pipe.send(std::as_bytes(std::span(values)));
    file_source piped = pipe.source();
    leave_early(pipeline, piped);
    EXPECT_ERROR("cannot be read again", run(pipeline, piped, sink));

    counter numbers;
    leave_early(pipeline, numbers);
    EXPECT_ERROR("did not deliver", run(pipeline, numbers, sink));
    const word stopped_at = numbers.next;
    EXPECT_EQ(run(pipeline, std::ref(numbers), sink).items, 1000 - stopped_at);

    numbers.next = 0;
    leave_early(pipeline, numbers);
    numbers.next = 0;
    EXPECT_EQ(run(pipeline, numbers, sink).items, 1000U);

    numbers.next = 0;
    auto named = std::ref(numbers);
    leave_early(pipeline, named);
    const word left = 1000 - numbers.next;
    EXPECT_EQ(run(pipeline, named, sink).items, left);
}

TEST(Resuming, AFailureThatTheUserNeverReachedMovesNoSource) {
    std::atomic<bool> has_failed{false};
    simple_pipeline pipeline = simple([&](sluice::chunk c, in_span in, out_span out) {
                                   if (c.index == 2 && !has_failed.exchange(true))
                                       throw std::runtime_error("later");
                                   mix_body(c, in, out);
                               }).build({.chunk_items = 100});
    const temporary_file file(noise(1000));
    file_source in(file.path());
    {
        const sluice::stream stream;
        auto batches = pipeline.start_prefetch<result>(from<source>(in));
        static_cast<void>(batches.next(stream));
        while (!has_failed) std::this_thread::yield();
    }
    EXPECT_EQ(run(pipeline, in, collector()).items, 900U);
}

TEST(Resuming, ACancelBetweenTwoSourcesKeepsThemInStep) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_in<result>()
                        .copy_out<source>()
                        .copy_out<result>()
                        .build({.chunk_items = 100});
    words numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const bool is_shared : {false, true}) {
        std::atomic<sluice::pending_run*> running{nullptr};
        counter first{0, [&](word next) {
                          while (next == 230 && running == nullptr) std::this_thread::yield();
                          if (next != 230) return;
                          running.load()->cancel();
                          sluice::detail::sleep_for(0.02); // The run passes it on.
                      }};
        counter own;
        counter& second = is_shared ? first : own;
        collector a, b;
        const auto start = [&] {
            return pipeline.run_async(from<source>(sluice::indexed(numbers, first)),
                                      from<result>(sluice::indexed(numbers, second)), to<source>(a),
                                      to<result>(b));
        };
        sluice::pending_run pending = start();
        running = &pending;
        EXPECT_GE(pending.wait().items, 260U);
        start().wait();
        EXPECT_EQ(a.values, numbers);
        EXPECT_EQ(b.values, numbers);
    }
}

TEST(Resuming, ACountedLoopLeavesItsOtherOutputsWhole) {
    auto pipeline = simple(mix_body).copy_out<source>().build({.chunk_items = 100});
    const words input = noise(2000);
    const sluice::stream stream;
    for (const std::size_t batches_taken : {20, 7}) {
        words output(input.size());
        std::size_t written = 0;
        {
            auto batches =
                pipeline.start_prefetch<source>(from<source>(input), to<result>(output, written));
            for (std::size_t i = 0; i < batches_taken; ++i) static_cast<void>(batches.next(stream));
        }
        output.resize(written);
        EXPECT_EQ(output, mixed(noise(100 * batches_taken)));
    }
}

TEST(Resuming, AnEndlessRunEndsWithItsHandleAndAnUnseenErrorIsPrinted) {
    simple_pipeline pipeline = simple(mix_body).build();
    const words input = noise(10);
    static_cast<void>(pipeline.run_async(
        from<source>(input), to<result>([](std::span<const word>) {}), sluice::endless));
    for (const int count : {-1, -2})
        EXPECT_ERROR("negative", run(pipeline, input, collector(), sluice::passes(count)));

    testing::internal::CaptureStderr();
    static_cast<void>(pipeline.run_async(from<source>(input), to<result>(file_sink("/dev/full"))));
    EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), "No space left"));
}

} // namespace resuming_test
