// What is declared is what is meant, and an error says what kind it is.

#include <support/files.hpp>
#include <support/pipelines.hpp>

#include <functional>

namespace declaration_test {

using namespace support;
using sluice::error_kind, sluice::from, sluice::reads, sluice::to, sluice::updates, sluice::writes;

TEST(Declaration, AConstTagNamesTheSameBuffer) {
    auto pipeline = sluice::make_pipeline()
                        .copy_in<source>()
                        .compute<reads<const source>, writes<result>>(mix_body)
                        .copy_out<const result>()
                        .build();
    const words in = noise(100);
    words out(100);
    pipeline.run(from<const source>(in), to<result>(out));
    EXPECT_EQ(out, mixed(in));
}

TEST(Declaration, ALaneKeepsToOneStream) {
    struct work;
    const sluice::stream first, second;
    const auto schedule_on = [&](sluice::stream_ref again) {
        return sluice::make_schedule()
            .on<work>(first)
            .step<writes<source>>([](sluice::turn) {})
            .on<work>(again)
            .step<reads<source>>([](sluice::turn) {})
            .build();
    };
    EXPECT_EQ(schedule_on(first).run(3).items, 3U);
    EXPECT_ERROR("'work' is given two streams", schedule_on(second));
    EXPECT_ERROR(
        "two streams",
        static_cast<void>(sluice::make_manual_pipeline().on<work>(first).on<work>(second)));
}

struct alignas(4096) page {
    char bytes[4096];
};
struct pages : sluice::buffer<page> {};
struct last_page : sluice::state<page> {};

TEST(Declaration, OverAlignedElementsAreAlignedInEverySlot) {
    const auto expect_aligned = [](const page* first) {
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % alignof(page), 0U);
    };
    for (const std::uint32_t seed : {0, 1}) {
        auto pipeline =
            sluice::make_pipeline()
                .copy_in<source>()
                .compute<writes<pages>, updates<last_page>>(
                    [&](sluice::chunk, sluice::device_span<page> a, sluice::device_span<page> b) {
                        expect_aligned(a.data());
                        expect_aligned(b.data());
                    })
                .copy_out<pages>()
                .build({.chunk_items = 3, .debug = {.shake_seed = seed}});
        const words in(20);
        EXPECT_EQ(pipeline
                      .run(from<source>(in), to<pages>([&](std::span<const page> out) {
                               expect_aligned(out.data());
                           }))
                      .chunks,
                  7U);
    }
}

TEST(Declaration, SlotsThatAddUpPastAnySizeAreRefused) {
    struct fourth : sluice::buffer<word> {};
    EXPECT_ERROR("overflows", sluice::make_pipeline()
                                  .copy_in<source>()
                                  .copy_in<result>()
                                  .copy_in<scratch>()
                                  .copy_in<fourth>()
                                  .build({.depth = 1024, .chunk_items = std::size_t{1} << 50}));
}

TEST(Declaration, ANullCallbackIsAbsentOrRefused) {
    void (*const no_listener)(const sluice::progress&) = nullptr;
    simple_pipeline pipeline = simple(mix_body)
                                   .cut<source>(std::function<std::size_t(std::span<const word>)>())
                                   .build({.chunk_items = 10});
    words data = noise(25);
    EXPECT_EQ(run(pipeline, data, data, sluice::on_progress(no_listener)).chunks, 3U);
    EXPECT_EQ(run(pipeline, data, data,
                  sluice::on_progress(std::function<void(const sluice::progress&)>()))
                  .chunks,
              3U);
    EXPECT_ERROR("a body is a null pointer",
                 static_cast<void>(simple(static_cast<decltype(&mix_body)>(nullptr))));
    EXPECT_ERROR("empty function",
                 run(pipeline, data, std::function<void(std::span<const word>)>()));
    EXPECT_ERROR("empty function",
                 run(pipeline, std::function<std::size_t(std::span<word>)>(), data));
}

template <class Action>
std::optional<error_kind> kind_from(Action action) {
    try {
        action();
    } catch (const sluice::error& thrown) {
        return thrown.kind();
    }
    return std::nullopt;
}

TEST(ErrorKind, TellsTheCausesOfAFailedRunApart) {
    simple_pipeline pipeline = simple(mix_body).build();
    words data(10), shorter(9);
    EXPECT_EQ(kind_from([&] { run(pipeline, data, shorter); }), error_kind::invalid_argument);
    EXPECT_EQ(kind_from([&] { simple(mix_body).build({.chunk_items = std::size_t{1} << 44}); }),
              error_kind::out_of_memory);
    EXPECT_EQ(kind_from([&] { run(pipeline, data, sluice::file_sink("/dev/full")); }),
              error_kind::file);
    EXPECT_EQ(kind_from([&] {
                  run(pipeline, data, [](std::span<const word>) { throw std::bad_alloc(); });
              }),
              error_kind::callback);
    EXPECT_EQ(kind_from([&] {
                  run(pipeline, data, [](std::span<const word>) { sluice::throw_if_failed(999); });
              }),
              error_kind::device);
    const auto feed = pipeline.start_feed<source, result>();
    EXPECT_EQ(kind_from([&] { run(pipeline, data, data); }), error_kind::busy);
}

struct own_error : sluice::error {
    own_error() : error("my own", 1, "mine") {}
};

template <class Wanted>
bool holds(const std::exception& outer) {
    try {
        std::rethrow_if_nested(outer);
    } catch (const Wanted&) {
        return true;
    } catch (const std::exception& inner) {
        return holds<Wanted>(inner);
    }
    return false;
}

TEST(ErrorKind, ACallbacksExceptionIsNestedAlsoIfItIsAnErrorOrComesFromAnotherRun) {
    simple_pipeline inner =
        simple([](sluice::chunk, in_span, out_span) { throw own_error(); }).build();
    simple_pipeline outer = simple(mix_body).build();
    words data(10), other(10);
    try {
        run(outer, data, [&](std::span<const word> chunk) { run(inner, chunk, other); });
        ADD_FAILURE() << "nothing was thrown";
    } catch (const sluice::error& thrown) {
        EXPECT_EQ(thrown.kind(), error_kind::callback);
        EXPECT_EQ(thrown.code(), 1);
        EXPECT_TRUE(holds<own_error>(thrown));
    }
}

} // namespace declaration_test
