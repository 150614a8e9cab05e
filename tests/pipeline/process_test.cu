// What needs a process of its own.

#include <support/pipelines.hpp>

#include <cstdlib>

#if defined(__linux__)
#include <sys/wait.h>
#endif

namespace process_test {

using namespace support;

bool mixes_right(simple_pipeline& pipeline) {
    const words in = noise(300'000);
    words out(in.size());
    run(pipeline, in, out);
    return out == mixed(in);
}

[[noreturn]] void run_a_static_pipeline() {
    // Made before the runtime starts, so destroyed after it has shut down.
    static std::optional<simple_pipeline> pipeline;
    static std::optional<sluice::pinned_buffer<int>> buffer;
    pipeline = simple(mix_body).build();
    buffer.emplace(10);
    std::exit(mixes_right(*pipeline) ? 0 : 1);
}

TEST(Process, AStaticPipelineOutlivesMainQuietly) {
    EXPECT_EXIT(run_a_static_pipeline(), testing::ExitedWithCode(0), "^$");
}

#if defined(__linux__)
[[noreturn]] void run_with(const char* variable, const char* value) {
    setenv(variable, value, 1);
    simple_pipeline pipeline = simple(mix_body).build({.streams = 40, .chunk_items = 5000});
    std::exit(mixes_right(pipeline) && pipeline.options().streams == 40 ? 0 : 1);
}

TEST(Process, TheFirstRunFinishesHoweverModulesLoad) {
    for (const char* mode : {"LAZY", "EAGER"})
        EXPECT_EXIT(run_with("CUDA_MODULE_LOADING", mode), testing::ExitedWithCode(0), "");
}

TEST(Process, FortyStreamsShareAnyNumberOfConnections) {
    for (const char* count : {"1", "8", "32"})
        EXPECT_EXIT(run_with("CUDA_DEVICE_MAX_CONNECTIONS", count), testing::ExitedWithCode(0), "");
}
#endif

/// Exits with 0 if every waiter was told.
[[noreturn]] void fault_in_chunk_three() {
    int told = 0;
    const auto expect_fatal = [&](auto action) {
        try {
            action();
        } catch (const sluice::error& error) {
            std::fprintf(stderr, "%s\n", error.what());
            told += error.is_fatal() && error.completed_items() <= 300 ? 1 : 0;
        }
    };
    {
        const words in = noise(2000);
        words out(in.size());
        const sluice::stream bystander;
        simple_pipeline pipeline = simple([](sluice::chunk c, in_span from, out_span to) {
                                       if (c.index == 3) sluice::for_each(c.stream, 1, fault{});
                                       mix_body(c, from, to);
                                   }).build({.chunk_items = 100});
        sluice::pending_run pending =
            pipeline.run_async(sluice::from<source>(in), sluice::to<result>(out));
        expect_fatal([&] { pending.wait(); });
        expect_fatal([&] { pending.completion(); });
        expect_fatal([&] { bystander.sync(); });
        expect_fatal([&] { run(pipeline, in, out); });
    }
    std::exit(told == 4 ? 0 : 1);
}

TEST(Process, AKernelsFaultReachesEveryWaiter) {
    EXPECT_EXIT(fault_in_chunk_three(), testing::ExitedWithCode(0), "cannot run again");
}

#if defined(__linux__)
TEST(Process, AForkedChildIsRefusedAndHarmsNothing) {
    std::optional<simple_pipeline> pipeline = simple(mix_body).build();
    std::optional<sluice::pinned_buffer<int>> pinned(std::in_place, 1 << 21);
    std::optional<sluice::device_buffer<int>> device(std::in_place, 1 << 21);
    std::optional<sluice::stream> stream(std::in_place);
    sluice::copy(*stream, *pinned, *device);
    ASSERT_TRUE(mixes_right(*pipeline));
    words data(10);

    const pid_t child = fork();
    if (child == 0) {
        const bool refused = mentions(error_from([&] { run(*pipeline, data, data); }), "fork");
        pipeline.reset();
        pinned.reset();
        device.reset();
        stream.reset();
        _exit(refused ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(mixes_right(*pipeline));

    stream->sync();
    (*pinned)[7] = 42;
    sluice::copy(*stream, *pinned, *device);
    stream->sync();
    EXPECT_EQ(download(*device)[7], 42);
}
#endif

} // namespace process_test
