#include <support/pipelines.hpp>

#include <map>
#include <memory>
#include <set>
#include <thread>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace run_test {

using namespace support;

struct upload;
struct work;
struct download;
struct loaded;
struct computed;
struct stored;

template <class Body>
simple_pipeline by_hand(Body body, const sluice::options& options) {
    // clang-format off
    return sluice::make_manual_pipeline()
        .on<upload>().wait_reuse<computed>().copy_in<source>().record<loaded>()
        .on<work>().wait<loaded>().wait_reuse<stored>()
            .compute<sluice::reads<source>, sluice::writes<result>>(body).template record<computed>()
        .template on<download>().template wait<computed>().template copy_out<result>().template record<stored>()
        .build(options);
    // clang-format on
}

TEST(Run, AnyLengthMemoryAndOptionsGiveOnePassOfTheKernel) {
    for_trials(120, [](trial& t) {
        t.options.route = static_cast<sluice::route>(t.below(3));
        simple_pipeline pipeline = t.below(2) == 0
                                       ? simple(mix_body, sluice::touches_once).build(t.options)
                                       : by_hand(mix_body, t.options);
        for (int again = 0; again < 2; ++again)
            EXPECT_EQ(t.run(pipeline, t.length), mixed(t.input));
    });
}

TEST(Run, LengthsAroundTheChunkSizeTouchEachElementOnce) {
    constexpr std::size_t c = 64;
    for (const sluice::route route : {sluice::route::copies, sluice::route::mapped}) {
        simple_pipeline pipeline =
            simple(mix_body, sluice::touches_once).build({.chunk_items = c, .route = route});
        for (const memory kind : every_memory) {
            for (const std::size_t length :
                 {std::size_t{0}, std::size_t{1}, c - 1, c, c + 1, 5 * c + 3}) {
                const guarded in(kind, noise(length)), out(kind, length);
                const sluice::run_report report = run(pipeline, in, out);
                EXPECT_EQ(out.values(), mixed(noise(length)));
                EXPECT_EQ(pipeline.options().route, route);
                EXPECT_EQ(report.items, length);
                EXPECT_EQ(report.chunks, (length + c - 1) / c);
                EXPECT_EQ(report.bytes_in, 4 * length);
                EXPECT_EQ(report.bytes_out, 4 * length);
                EXPECT_GT(report.seconds, 0);
                run(pipeline, in, in);
                EXPECT_EQ(in.values(), mixed(noise(length)));
            }
        }
    }
}

void slow_mix(sluice::chunk c, in_span in, out_span out) {
    stall(c.stream, 300e-6);
    enqueue_mix(c.stream, in, out);
}

TEST(Run, TwoSlotsKeepFiftyChunksApartBehindASlowKernel) {
    for (const memory kind : {memory::pinned, memory::pageable}) {
        simple_pipeline pipeline = by_hand(slow_mix, {.depth = 2, .chunk_items = 100});
        const guarded in(kind, noise(5000)), out(kind, 5000);
        EXPECT_EQ(run(pipeline, in, out).chunks, 50U);
        EXPECT_EQ(out.values(), mixed(noise(5000)));
    }
}

TEST(Run, AStalledUploadHoldsBackTheRefillOfItsStagingSlot) {
    const sluice::stream stalled;
    simple_pipeline pipeline =
        simple(mix_body).use_streams({stalled}).build({.depth = 2, .chunk_items = 100});
    words out(2000);
    const words in = noise(out.size());
    run(pipeline, in, out);
    stall(stalled, 0.03);
    std::fill(out.begin(), out.end(), 0);
    run(pipeline, in, out);
    EXPECT_EQ(out, mixed(in));
}

TEST(Run, BodiesGetPredictableChunksInOrderOnTheCallersThread) {
    const words in = noise(1003);
    words out(in.size());
    std::size_t next = 0;
    std::map<int, std::pair<sluice::native_stream, const word*>> slots;
    const auto body = [&, caller = std::this_thread::get_id(), move_only = std::make_unique<int>()](
                          sluice::chunk c, in_span from, out_span) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        EXPECT_EQ(c.index, next++ % 11);
        EXPECT_EQ(c.offset, 100 * c.index);
        EXPECT_EQ(c.items, c.index < 10 ? 100U : 3U);
        EXPECT_EQ(from.size(), c.items);
        EXPECT_EQ(c.capacity, 100U);
        EXPECT_EQ(c.slot, static_cast<int>(c.index % 3));
        EXPECT_EQ(c.device, 0);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(from.data()) % 256, 0U);
        const auto own = std::pair(c.stream.get(), from.data());
        EXPECT_EQ(slots.try_emplace(c.slot, own).first->second, own);
    };
    simple_pipeline built = simple([&body, owned = std::make_unique<int>()](
                                       sluice::chunk c, in_span from, out_span to) {
                                body(c, from, to);
                            }).build({.streams = 5, .depth = 3, .chunk_items = 100});
    run(built, in, out);
    simple_pipeline moved = std::move(built);
    run(moved, in, out);
    EXPECT_EQ(next, 22U);
    EXPECT_ERROR("moved from", run(built, in, out)); // NOLINT(bugprone-use-after-move)
}

TEST(Run, PageableMemoryIsStagedAndStillOverlaps) {
    // The first chunk's kernel is held until a later chunk's body has been called.
    sluice::pinned_buffer<int> flag(1);
    flag[0] = 1;
    std::optional<sluice::event> first_kernel;
    bool overlapped = false;
    simple_pipeline pipeline = simple([&](sluice::chunk c, in_span in, out_span out) {
                                   if (c.index == 0)
                                       sluice::for_each(c.stream, 1, gate::spin{flag.data()});
                                   if (c.index == 0) first_kernel = c.stream.record();
                                   if (c.index == 3) overlapped = !first_kernel->ready();
                                   if (c.index == 3)
                                       __atomic_store_n(flag.data(), 1, __ATOMIC_RELEASE);
                                   enqueue_mix(c.stream, in, out);
                               }).build({.depth = 4, .chunk_items = 100'000});
    const words in = noise(800'000);
    words out(in.size());
    run(pipeline, in, out);
    flag[0] = 0;
    run(pipeline, in, out);
    EXPECT_TRUE(overlapped);
    EXPECT_TRUE(out == mixed(in));
}

#if defined(__linux__)
TEST(Run, TakesAReadOnlyInputAndAnOutputThatWasNeverTouched) {
    const words values = noise(1'300'001); // Enough for non-temporal stores.
    const std::size_t bytes = values.size() * sizeof(word);
    const auto map = [&] {
        return std::span(static_cast<word*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                         values.size());
    };
    const std::span<word> in = map(), out = map();
    std::copy(values.begin(), values.end(), in.begin());
    ASSERT_EQ(mprotect(in.data(), bytes, PROT_READ), 0);
    simple_pipeline pipeline = simple(mix_body).build();
    run(pipeline, in, out);
    EXPECT_TRUE(to_vector(out) == mixed(values));
    munmap(in.data(), bytes);
    munmap(out.data(), bytes);
}

TEST(Run, WorksOnOneCoreAndChoosesOneThread) {
    std::thread([] {
        cpu_set_t one = {};
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        const words in = noise(400'000);
        words out(in.size());
        simple_pipeline pipeline = simple(mix_body).build();
        run(pipeline, in, out);
        EXPECT_EQ(pipeline.options().threads, 1);
        EXPECT_TRUE(out == mixed(in));
    }).join();
}
#endif

TEST(Run, StartsAfterTheUsersEvent) {
    simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 100});
    const sluice::stream producer;
    sluice::pinned_buffer<word> in(1000);
    for (const memory kind : {memory::pinned, memory::pageable}) {
        const guarded out(kind, in.size());
        const word value = 5 + static_cast<word>(kind);
        stall(producer, 0.02);
        sluice::fill(producer, in, value);
        run(pipeline, in, out, sluice::after(producer.record()));
        EXPECT_EQ(out.values(), mixed(words(in.size(), value)));
    }
}

TEST(Run, UsesTheUsersStreamsPoolAndPriority) {
    const words in = noise(1000);
    words out(in.size());
    std::set<sluice::native_stream> streams;
    std::set<int> priorities;
    const auto body = [&](sluice::chunk c, in_span from, out_span to) {
        streams.insert(c.stream);
        priorities.insert(c.stream.priority().value);
        mix_body(c, from, to);
    };
    simple_pipeline urgent = simple(body, sluice::priority{-1}).build({.chunk_items = 100});
    run(urgent, in, out);
    EXPECT_EQ(priorities, std::set{-1});

    const sluice::stream a, b;
    const sluice::memory_pool pool;
    streams.clear();
    simple_pipeline lent =
        simple(body).use_streams({a, b}).use_pool(pool).build({.chunk_items = 100});
    run(lent, in, out);
    EXPECT_EQ(streams, (std::set{a.get(), b.get()}));
    EXPECT_GE(pool.bytes_in_use(), 2 * 100 * sizeof(word));
    EXPECT_EQ(out, mixed(in));
}

TEST(Run, RefusesBadOptionsAndSaysWhatToDo) {
    EXPECT_ERROR("streams is -1; give 1 to", simple(mix_body).build({.streams = -1}));
    EXPECT_ERROR("depth is -2", simple(mix_body).build({.depth = -2}));
    EXPECT_ERROR("threads is 5000", simple(mix_body).build({.threads = 5000}));
    EXPECT_ERROR("chunk_items is negative", simple(mix_body).build({.chunk_items = SIZE_MAX}));
    EXPECT_ERROR("overflows", simple(mix_body).build({.chunk_items = std::size_t{1} << 62}));
    EXPECT_ERROR("lower chunk_items or depth",
                 simple(mix_body).build({.chunk_items = std::size_t{1} << 40}));
    EXPECT_ERROR("width of at least 1", simple(mix_body).width<source>(0).build());
    EXPECT_ERROR("only a buffer that is copied in", simple(mix_body).halo<result>(1, 1).build());
}

TEST(Run, RefusesBindingsThatDoNotFitAndTouchesNothing) {
    words data(100, 7);
    const std::span all(data);
    simple_pipeline pipeline = simple(mix_body).build();
    EXPECT_ERROR("the input 'source' has 10 items and the output 'result' has 20",
                 run(pipeline, all.first(10), all.last(20)));
    EXPECT_ERROR("different addresses", run(pipeline, all.first(60), all.last(60)));
    simple_pipeline wide = simple(mix_body).width<source>(4).build();
    EXPECT_ERROR("partial_last", run(wide, all.first(10), all.last(3)));
    EXPECT_ERROR("items differ in size", run(wide, all.first(40), all.first(10)));
    simple_pipeline with_halo = simple(mix_body).halo<source>(1, 0).build();
    EXPECT_ERROR("halo", run(with_halo, data, data));
    EXPECT_EQ(data, words(100, 7));
}

TEST(Run, DealsChunksToADeviceThatIsListedTwice) {
    for_trials(12, [](trial& t) {
        if (t.options.depth == 1) t.options.depth = 3;
        simple_pipeline pipeline = simple(mix_body).use_devices({0, 0}).build(t.options);
        EXPECT_EQ(t.run(pipeline, t.length), mixed(t.input));
    });
}

TEST(Run, TwoPipelinesRunFromTwoThreads) {
    const auto work_alone = [](unsigned seed) {
        const words in = noise(5000, seed);
        words out(in.size());
        simple_pipeline pipeline = simple(mix_body).build({.chunk_items = 200});
        for (int again = 0; again < 5; ++again) run(pipeline, in, out);
        EXPECT_EQ(out, mixed(in));
    };
    std::thread other(work_alone, 1);
    work_alone(2);
    other.join();
}

TEST(Run, ASecondThreadIsRefusedWhileOneRuns) {
    words data(10);
    std::optional<simple_pipeline> pipeline;
    pipeline = simple([&](sluice::chunk, in_span, out_span) {
                   std::thread([&] {
                       EXPECT_ERROR("running already", run(*pipeline, data, data));
                   }).join();
               }).build();
    EXPECT_EQ(run(*pipeline, data, data).chunks, 1U);
}

} // namespace run_test
