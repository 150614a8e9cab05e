#include <sluice/io.hpp>
#include <support/pipelines.hpp>

#include <csignal>
#include <filesystem>

namespace files_test {

using namespace support;

class Files : public testing::Test {
protected:
    Files() {
        close(mkstemp(path.data()));
        EXPECT_EQ(pipe(ends), 0);
    }
    ~Files() override {
        unlink(path.c_str());
        for (const int end : ends)
            if (end >= 0) close(end);
    }

    void close_end(int which) { close(std::exchange(ends[which], -1)); }

    std::string path = testing::TempDir() + "sluice-XXXXXX";
    int ends[2] = {-1, -1};
    simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 50'000});
};

TEST_F(Files, RoundTripInOrderWhetherReadInSeriesOrInParallel) {
    for (const std::size_t length : {0, 10, 120'000, 400'001}) {
        const words in = noise(length);
        sluice::file_sink sink(path);
        run(pipeline, in, sink);
        sink.close();

        sluice::file_source file(path);
        collector out;
        EXPECT_EQ(run(pipeline, file, out).bytes_in, 4 * length);
        EXPECT_TRUE(out.values == mixed(mixed(in))) << length;
        EXPECT_EQ(run(pipeline, file, out).items, 0U);
    }
}

TEST_F(Files, ErrorsNameTheFile) {
    const words in = noise(400'000);
    collector out;
    EXPECT_ERROR("cannot open '/no/such file': No such file", sluice::file_source("/no/such file"));
    EXPECT_ERROR("Is a directory", sluice::file_source{testing::TempDir()});
    EXPECT_ERROR("cannot write '/dev/full': No space left",
                 run(pipeline, in, sluice::file_sink("/dev/full")));
    close_end(0);
    EXPECT_ERROR("cannot write 'the pipe': Broken pipe",
                 run(pipeline, in, sluice::file_sink(ends[1], "the pipe")));

    ASSERT_EQ(truncate(path.c_str(), 7), 0);
    EXPECT_ERROR("last item of 'source' is broken", run(pipeline, sluice::file_source(path), out));

    ASSERT_EQ(truncate(path.c_str(), 40'000'000), 0);
    const auto shorten = [&](std::span<const word>) { EXPECT_EQ(truncate(path.c_str(), 0), 0); };
    EXPECT_ERROR(path + "': it became shorter", run(pipeline, sluice::file_source(path), shorten));
}

TEST_F(Files, APipeWithShortReadsAndSignalsLosesNothing) {
    struct sigaction interrupting = {}, before = {};
    interrupting.sa_handler = [](int) {};
    sigaction(SIGALRM, &interrupting, &before);
    const words in = noise(3000);
    collector out;
    {
        sluice::pending_run pending =
            pipeline.run_async(sluice::from<source>(sluice::file_source(ends[0], "the pipe")),
                               sluice::to<result>(out));
        for (std::size_t at = 0; at < 4 * in.size(); at += 125) {
            EXPECT_EQ(write(ends[1], reinterpret_cast<const char*>(in.data()) + at, 125), 125);
            sluice::detail::sleep_for(50e-6);
            for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
                syscall(SYS_tgkill, getpid(), std::stoi(task.path().filename()), SIGALRM);
        }
        close_end(1);
        pending.wait();
    }
    interrupting.sa_handler = SIG_IGN; // Drops what is still pending.
    sigaction(SIGALRM, &interrupting, nullptr);
    sigaction(SIGALRM, &before, nullptr);
    EXPECT_EQ(out.values, mixed(in));
}

TEST_F(Files, AStalledPipeHoldsUpNeitherACancelNorAFailure) {
    collector out;
    sluice::pending_run pending = pipeline.run_async(
        sluice::from<source>(sluice::file_source(ends[0], "silent")), sluice::to<result>(out));
    sluice::detail::sleep_for(0.01);
    pending.cancel();
    EXPECT_TRUE(pending.wait().cancelled);

    int reads = 0;
    const auto failing = [&](std::span<word> room) {
        if (++reads == 1) return room.size();
        pollfd written{ends[0], POLLIN, 0};
        poll(&written, 1, 10'000);
        throw std::runtime_error("the first cause");
    };
    EXPECT_ERROR("the first cause", run(pipeline, failing, sluice::file_sink(ends[1], "unread")));
}

TEST_F(Files, TheProgressBarLogsOneLineAndRedrawsOnATerminal) {
    const auto drawn_on = [](int written, int readable) {
        std::FILE* const stream = fdopen(dup(written), "w");
        sluice::progress_bar bar(stream);
        bar({50, 100, 0.5, false});
        bar({51, 100, 0.51, false});
        bar({100, 100, 1, true});
        std::fclose(stream);
        std::string text;
        for (char letter = 0; letter != '\n' && read(readable, &letter, 1) == 1;) text += letter;
        return text;
    };
    EXPECT_EQ(drawn_on(ends[1], ends[0]),
              "[##############################] 100%  100 items  1.0 s\n");

    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const int screen = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    const std::string text = drawn_on(screen, terminal);
    EXPECT_TRUE(
        mentions(text, "[###############               ]  50%  50 items  0.5 s\r\033[K[####"));
    close(screen);
    close(terminal);
}

} // namespace files_test
