#include <guest/program.hpp>
#include <sluice/sluice.hpp>

namespace context_test {

using namespace support;
using namespace program;
using sluice::from, sluice::to;

struct add_one {
    word* value;
    SLUICE_HOST_DEVICE void operator()(std::size_t) const { ++*value; }
};

using stepper = sluice::loop<word, word>;

stepper make_loop() {
    return stepper(
        {.feedback = 1, .output = 1},
        {.compute = [](const stepper::step& at) { enqueue_mix(at.stream, at.previous, at.next); },
         .commit = [](std::size_t, sluice::pinned_span<const word>) { return true; }});
}

/// One of everything that owns something of a context's.
struct owners {
    owners() {
        sluice::copy(stream, small, plain);
        sluice::copy(stream, large.span().first(10), ordered);
        stream.sync();
        tasks = make_tasks(&small[0]);
    }

    static sluice::task_schedule make_tasks(word* value) {
        sluice::task_graph declared;
        declared.kernel("add", [value](sluice::task_launch at) {
            sluice::for_each(at.stream, 1, add_one{value});
        });
        return declared.build();
    }

    void run_all() {
        words data = noise(300'000);
        run(pipeline, data, data, sluice::traced(trace));
        EXPECT_EQ(data, mixed(noise(300'000)));
        small[0] = 0;
        tasks->run();
        EXPECT_EQ(small[0], 1U);
        words state{5};
        loop.run(state, 1);
        EXPECT_EQ(state, mixed({5}));
    }

    sluice::memory_pool pool;
    sluice::stream stream;
    sluice::event event = stream.record();
    sluice::pinned_buffer<word> small{10}, large{1 << 21};
    sluice::device_buffer<word> plain{10}, ordered{stream, 10, pool};
    std::vector<word, sluice::pinned_allocator<word>> allocated{1, 2, 3};
    words registered = words(5000);
    sluice::host_registration registration{registered};
    sluice::graph graph = sluice::graph::capture(stream, [&] { sluice::fill(stream, plain, 1); });
    sluice::trace trace;
    simple_pipeline pipeline = simple(replayed_mix, sluice::replay).use_pool(pool).build();
    std::optional<sluice::task_schedule> tasks;
    stepper loop = make_loop();
};

void use_an_own_context() {
    make_own_context();
    const api::context_handle own = api::current_context();
    auto all = std::make_unique<owners>();
    simple_pipeline pipeline = simple([own](sluice::chunk c, in_span in, out_span out) {
                                   EXPECT_EQ(api::current_context(), own);
                                   mix_body(c, in, out);
                               }).build();
    words data = noise(1000);
    all->run_all();
    on_new_thread([&] {
        all->run_all();
        run(pipeline, data, data);
        pipeline.run_async(from<source>(data), to<result>(data)).wait();
        EXPECT_EQ(data, mixed(mixed(noise(1000))));
        pipeline.tune(from<source>(data), to<result>(data));
        all.reset();
        EXPECT_EQ(api::current_context(), nullptr);
    });
    EXPECT_FALSE(has_primary_context());
}

TEST(Context, TheProgramsOwnServesEveryThreadAndNoOtherStarts) { EXPECT_ALONE(use_an_own_context); }

void run_under_another_context() {
    auto all = std::make_unique<owners>();
    all->run_all();
    make_own_context();
    const api::context_handle own = api::current_context();
    all->run_all();
    all.reset();
    EXPECT_EQ(api::current_context(), own);
}

TEST(Context, ARunUsesThatOfTheBuildAndPutsTheCallersBack) {
    EXPECT_ALONE(run_under_another_context);
}

void count_devices() {
    EXPECT_GE(sluice::device_count(), 1);
    EXPECT_FALSE(has_primary_context());
}

TEST(Context, CountingDevicesStartsNone) { EXPECT_ALONE(count_devices); }

void reset_first() {
    {
        owners all;
        all.run_all();
        simple_pipeline fed = simple(mix_body).build();
        auto feed = fed.start_feed<source, result>();
        reset_device();
        words data(1);
        EXPECT_ERROR("the device was reset", run(all.pipeline, data, data));
        EXPECT_ERROR("the device was reset", all.tasks->run());
        EXPECT_ERROR("the device was reset", all.loop.run(data, 1));
    }
    EXPECT_FALSE(has_primary_context());
}

TEST(Reset, EveryOwnerMayOutliveIt) { EXPECT_ALONE(reset_first); }

void go_on_after_a_reset() {
    auto old = std::make_unique<owners>();
    old->run_all();
    reset_device();
    owners fresh;
    old.reset(); // Its addresses and handles may be those of `fresh` by now.
    fresh.run_all();
}

TEST(Reset, OldOwnersHarmNothingOfTheNextContext) { EXPECT_ALONE(go_on_after_a_reset); }

} // namespace context_test
