// However a run ends, nothing is lost and nothing hangs.

#include <support/files.hpp>
#include <support/pipelines.hpp>

#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include <sys/ioctl.h>

namespace endings_test {

using namespace support;
using sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

struct total : sluice::state<word> {};

enum class caller { source, body, host_stage, sink, listener };

/// A pipeline of two-element items, one of whose callbacks does something on its n-th call.
struct rig {
    std::mt19937 random;
    caller where = static_cast<caller>(below(5));
    std::atomic<int> calls_left = static_cast<int>(below(6));
    std::function<void()> action = [] {};
    words input = noise(2 * below(150), random());
    word sum[1] = {0xdead};
    sluice::pipeline<sluice::inputs<source>, sluice::outputs<result, total>> pipeline = build();

    explicit rig(unsigned seed) : random(seed) {}

    std::size_t below(std::size_t limit) { return random() % limit; }

    void called(caller by) {
        if (by == where && calls_left-- == 0) action();
    }

    /// What was delivered is the start of the right result.
    void expect_start_of_result(const words& delivered) const {
        ASSERT_LE(delivered.size(), input.size());
        EXPECT_EQ(delivered, mixed(words(input.data(), input.data() + delivered.size())));
    }

    void expect_to_run_again() {
        action = [] {};
        words out(input.size());
        pipeline.run(from<source>(input), to<result>(out), to<total>(sum));
        EXPECT_EQ(out, mixed(input));
        EXPECT_EQ(sum[0], input.size());
    }

private:
    decltype(pipeline) build() {
        return sluice::make_pipeline()
            .copy_in<source>()
            .compute<reads<source>, writes<result>>(
                [this](sluice::chunk c, in_span in, out_span out) {
                    called(caller::body);
                    mix_body(c, in, out);
                })
            .copy_out<result>()
            .compute_on_host<reads<source>, updates<total>>(
                [this](sluice::host_chunk, std::span<const word> in, std::span<word> count) {
                    called(caller::host_stage);
                    count[0] += static_cast<word>(in.size());
                })
            .copy_out<total>()
            .width<source>(2)
            .width<result>(2)
            .build(
                {.depth = static_cast<int>(below(4)), .chunk_items = 1 + below(20), .threads = 2});
    }
};

enum class ending { finish, cancel, drop, exception, broken_item };

void end_a_run(rig& test, ending how, bool in_background) {
    std::size_t taken = 0;
    collector sink;
    dribble values(how == ending::broken_item ? (test.input.push_back(1), test.input) : test.input);
    const auto in = from<source>([&](std::span<word> room) {
        test.called(caller::source);
        const std::size_t count = values(room);
        taken += count;
        return count;
    });
    const auto out = to<result>([&](std::span<const word> chunk) {
        test.called(caller::sink);
        sink(chunk);
    });
    const auto listener =
        sluice::on_progress([&](const sluice::progress&) { test.called(caller::listener); });
    std::promise<sluice::pending_run*> handle;
    if (how == ending::exception) test.action = [] { throw std::range_error("mine"); };
    if (how == ending::cancel) test.action = [&] { handle.get_future().get()->cancel(); };
    try {
        sluice::run_report report{test.input.size() / 2, 0, test.input.size() * sizeof(word)};
        if (in_background) {
            sluice::pending_run pending =
                test.pipeline.run_async(in, out, to<total>(test.sum), listener);
            handle.set_value(&pending);
            if (how != ending::drop) report = pending.wait();
        } else {
            report = test.pipeline.run(in, out, to<total>(test.sum), listener);
        }
        EXPECT_NE(how, ending::broken_item);
        EXPECT_EQ(report.bytes_in, taken * sizeof(word));
        EXPECT_EQ(report.items, taken / 2);
        EXPECT_EQ(sink.values.size(), 2 * report.items);
        EXPECT_EQ(test.sum[0], sink.values.size());
        EXPECT_TRUE(report.cancelled || taken == test.input.size());
    } catch (const sluice::error& thrown) {
        EXPECT_TRUE(mentions(thrown.what(), how == ending::exception ? "mine" : "is broken"));
        EXPECT_LE(2 * thrown.completed_items(), sink.values.size());
        EXPECT_TRUE(how == ending::exception || thrown.completed_items() == test.input.size() / 2);
    }
    test.expect_start_of_result(sink.values);
    if (how == ending::broken_item) test.input.pop_back();
    test.expect_to_run_again();
}

void end_a_feed(rig& test, ending how) {
    std::optional feed = test.pipeline.start_feed<source, result>(to<total>(test.sum));
    const std::size_t length =
        std::min(test.input.size(), 2 * test.below(150) + (how == ending::broken_item ? 1 : 0));
    const std::size_t stride = 1 + test.below(30),
                      results_wanted = how == ending::drop ? test.below(5) : SIZE_MAX;
    if (how == ending::exception) test.action = [] { throw std::range_error("mine"); };
    if (how == ending::cancel) test.action = [&] { feed->cancel(); };

    std::atomic<bool> leaves = false;
    std::atomic<std::size_t> pushed = 0;
    auto producer = std::async(std::launch::async, [&] {
        return error_from([&] {
            try {
                while (pushed < length && !leaves) {
                    test.called(caller::source);
                    const auto next =
                        std::span(test.input).subspan(pushed, std::min(stride, length - pushed));
                    pushed += how == ending::drop ? feed->try_push(next)
                                                  : (feed->push(next), next.size());
                    if (pushed % 3 == 0) feed->flush();
                }
            } catch (const std::range_error&) {
                return feed->cancel();
            }
            feed->close();
        });
    });
    collector sink;
    const std::string failure = error_from([&] {
        const auto consume = [&](std::span<const word> chunk) {
            test.called(caller::sink);
            sink(chunk);
        };
        for (std::size_t results = 0; results < results_wanted; ++results) {
            try {
                if (!feed->take(consume)) return;
            } catch (const std::range_error&) { // ignored: the next call gives the same chunk.
            }
        }
    });
    leaves = true;
    const std::string producers_failure = producer.get();
    test.expect_start_of_result(sink.values);
    const bool acted = test.calls_left < 0 && test.where != caller::listener;
    if (length % 2 != 0) {
        EXPECT_TRUE(mentions(failure, "is broken"));
        EXPECT_EQ(sink.values.size(), length - 1);
    } else if (how == ending::exception && acted &&
               (test.where == caller::body || test.where == caller::host_stage)) {
        EXPECT_TRUE(mentions(failure, "mine"));
    } else if (how != ending::drop &&
               !(acted && (how == ending::cancel ||
                           (how == ending::exception && test.where == caller::source)))) {
        EXPECT_EQ(failure + producers_failure, "nothing was thrownnothing was thrown");
        EXPECT_EQ(sink.values.size(), length);
        EXPECT_EQ(test.sum[0], length);
    }
    if (how == ending::drop) feed.reset();
    test.expect_to_run_again();
}

TEST(Endings, AtAnyPointAndInAnyWayLoseNothingAndFreeThePipeline) {
    for (unsigned seed = 1; seed <= 450 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        const delays delayed(seed % 4 == 0 ? seed : 0);
        rig test(seed);
        const auto how = static_cast<ending>(seed % 5);
        if (seed % 3 == 0)
            end_a_feed(test, how);
        else
            end_a_run(test, how, seed % 3 == 1 || how == ending::cancel || how == ending::drop);
    }
}

TEST(Endings, ACancelledRunLeavesAPipeOrAFileAtItsFirstUndeliveredByte) {
    auto pipeline = simple(mix_body).width<source>(3).width<result>(3).build({.chunk_items = 100});
    const words values = noise(900);
    test_pipe pipe;
    sluice::file_source in = pipe.source();
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    pipe.send(bytes.first(1507));
    collector sink;
    sluice::pending_run pending = pipeline.run_async(from<source>(in), to<result>(sink));
    for (int unread = 1; unread != 0; std::this_thread::yield())
        ioctl(pipe.reader(), FIONREAD, &unread);
    pending.cancel();
    EXPECT_EQ(pending.wait().bytes_in, 1500U);
    pipe.send(bytes.subspan(1507));
    pipe.end();
    run(pipeline, in, sink);
    EXPECT_EQ(sink.values, mixed(values));

    for (const std::size_t length : {3000, 300'000}) {
        const temporary_file file(noise(length));
        sluice::file_source again(file.path());
        EXPECT_ERROR("mine", run(pipeline, again,
                                 [](std::span<const word>) { throw std::range_error("mine"); }));
        words out(length);
        EXPECT_EQ(simple(mix_body).build().run(from<source>(again), to<result>(out)).items, length);
    }
}

TEST(Endings, AClosedFeedCopiesItsStateOutWithItsLastResult) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .copy_out<source>()
                        .compute_on_host<reads<source>, updates<total>>(
                            [](sluice::host_chunk c, std::span<const word>, std::span<word> sum) {
                                sluice::detail::sleep_for(2e-3);
                                sum[0] += static_cast<word>(c.items);
                            })
                        .copy_out<total>()
                        .build({.chunk_items = 10});
    for (const int way : {0, 1, 2}) {
        word sum[1] = {};
        auto feed = pipeline.start_feed<source, source>(to<total>(sum));
        feed.push(words(30));
        if (way != 2) feed.close();
        for (collector sink; sink.values.size() < 30;)
            way == 1 ? feed.try_take(sink) : feed.take(sink);
        if (way == 2) feed.close();
        EXPECT_EQ(sum[0], 30U) << way;
    }
}

TEST(Endings, TryTakeDoesNotWaitForAKernel) {
    const sluice::stream other;
    std::optional<gate> held;
    gate(other).open();
    auto pipeline =
        sluice::make_pipeline()
            .copy_in<source>()
            .copy_out<source>()
            .compute<reads<source>, updates<total>>(
                [&](sluice::chunk c, in_span, out_span) { c.stream.wait(other.record()); })
            .build({.chunk_items = 10});
    auto feed = pipeline.start_feed<source, source>();
    held.emplace(other);
    feed.push(words(10));
    feed.close();
    collector sink;
    for (int tries = 0; tries < 50; ++tries) {
        feed.try_take(sink);
        sluice::detail::sleep_for(200e-6);
    }
    EXPECT_FALSE(other.ready());
    held->open();
    while (sink.values.empty()) feed.try_take(sink);
    EXPECT_EQ(sink.values.size(), 10U);
}

TEST(Endings, ABodyMayCloseItsFeedAndIsRefusedTheRest) {
    std::optional<sluice::feed<word, word>> feed;
    simple_pipeline pipeline = simple([&](sluice::chunk c, in_span in, out_span out) {
                                   EXPECT_ERROR("may only close or cancel", feed->flush());
                                   if (c.index == 1) feed->close();
                                   mix_body(c, in, out);
                               }).build({.chunk_items = 10});
    feed = pipeline.start_feed<source, result>();
    feed->push(noise(20));
    collector sink;
    while (feed->take(sink)) {
    }
    EXPECT_EQ(sink.values, mixed(noise(20)));
}

} // namespace endings_test
