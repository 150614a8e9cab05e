#include <support/pipelines.hpp>

#include <thread>

namespace {

using namespace support;

struct weight : sluice::buffer<word> {};
struct product : sluice::buffer<word> {};

/// An item is two elements of `source` and one of `weight`.
void weigh(sluice::chunk c, in_span in, in_span weights, out_span out, out_span products) {
    enqueue_mix(c.stream, in, out);
    sluice::for_each(c.stream, c.items, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        products[i] = in[2 * i] * weights[i];
    });
}

auto two_by_two(const sluice::options& options) {
    return sluice::make_pipeline()
        .copy_in<source>()
        .width<source>(2)
        .copy_in<weight>()
        .compute<sluice::reads<source, weight>, sluice::writes<result, product>>(weigh)
        .copy_out<result>()
        .width<result>(2)
        .copy_out<product>()
        .build(options);
}

using fed = sluice::inputs<source, weight>;
using taken = sluice::outputs<result, product>;

TEST(Serving, EachThreadsRequestsStayWholeAndStandWhereSubmitSays) {
    struct request {
        words in;
        words weights;
        std::size_t place = 0;
    };
    for_trials(20, [](trial& t) {
        auto pipeline = two_by_two(t.options);
        auto feed = pipeline.start_feed<fed, taken>();
        std::vector<std::vector<request>> requests(4);
        std::size_t items = 0;
        for (std::vector<request>& own : requests)
            for (int i = 0; i < 10; ++i) {
                const std::size_t size = t.below(60);
                own.push_back({noise(2 * size, ++items), noise(size, t.below(99))});
                items += size - 1;
            }
        std::jthread clients([&] {
            {
                std::vector<std::jthread> threads;
                threads.reserve(4);
                for (std::vector<request>& own : requests)
                    threads.emplace_back([&] {
                        for (request& each : own) {
                            each.place = feed.submit(each.in, each.weights);
                            if (each.place % 3 == 0) feed.flush();
                        }
                    });
            }
            feed.close();
        });
        collector results;
        collector products;
        while (feed.take([&](std::span<const word> first, std::span<const word> second) {
            results(first), products(second);
        })) {
        }
        clients.join();
        ASSERT_EQ(products.values.size(), items);
        for (const std::vector<request>& own : requests)
            for (const request& each : own)
                for (std::size_t i = 0; i < each.weights.size(); ++i) {
                    ASSERT_EQ(results.values.at(2 * (each.place + i) + 1),
                              mix{}(each.in[2 * i + 1]));
                    ASSERT_EQ(products.values.at(each.place + i), each.in[2 * i] * each.weights[i]);
                }
    });
}

TEST(Serving, PlainPushesStayWholeToo) {
    simple_pipeline pipeline = simple(mix_body).build({.depth = 2, .chunk_items = 8});
    auto feed = pipeline.start_feed<source, result>();
    std::jthread clients([&] {
        {
            std::vector<std::jthread> threads;
            threads.reserve(4);
            for (word thread = 0; thread < 4; ++thread)
                threads.emplace_back([&, thread] {
                    for (int i = 0; i < 5; ++i) feed.push(words(50, thread));
                });
        }
        feed.close();
    });
    collector got;
    while (feed.take(got)) {
    }
    ASSERT_EQ(got.values.size(), 1000U);
    for (std::size_t i = 0; i < 1000; ++i) ASSERT_EQ(got.values[i], got.values[i / 50 * 50]);
}

TEST(Serving, ARequestOfUnequalCountsIsRefusedAndTheFeedGoesOn) {
    auto pipeline = two_by_two({.chunk_items = 4});
    auto feed = pipeline.start_feed<fed, taken>();
    EXPECT_ERROR("weight", feed.submit(words(4), words(3)));
    EXPECT_ERROR("source", feed.submit(words(5), words(2)));
    EXPECT_EQ(feed.submit(words{3, 0}, words{5}), 0U);
    feed.close();
    collector products;
    EXPECT_TRUE(
        feed.take([&](std::span<const word>, std::span<const word> second) { products(second); }));
    EXPECT_EQ(products.values, words{15});
}

} // namespace
