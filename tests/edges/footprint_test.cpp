// The memory that default options and budgets come to.

#include <sluice/packing.hpp>
#include <support/pipelines.hpp>

namespace footprint_test {

using namespace support;
using sluice::from, sluice::to;

struct table : sluice::constant<int> {};

TEST(Footprint, LargeSlotsOverlapAndTakeNoMoreThanTheWholeJob) {
    struct job {
        std::size_t width, items, halo, least_chunks;
    };
    for (const job each :
         {job{1 << 16, 128, 4, 8}, job{1 << 16, 10, 4, 1}, job{3 << 20, 2, 0, 2}}) {
        const sluice::simulation simulation;
        words input(each.width * each.items), output(input.size());
        simple_pipeline pipeline = simple([](sluice::chunk, in_span, out_span) {})
                                       .width<source>(each.width)
                                       .width<result>(each.width)
                                       .halo<source>(each.halo, each.halo)
                                       .build();
        EXPECT_GE(run(pipeline, input, output).chunks, each.least_chunks);
        EXPECT_LE(static_cast<std::size_t>(simulation.counts().device_bytes),
                  (2 * each.items + 2 * each.halo) * each.width * sizeof(word));
    }
}

TEST(Footprint, ABudgetCoversTheStagingOfConstantsAndPrefetches) {
    const sluice::simulation simulation;
    words data = noise(4 << 20);
    {
        const std::vector<long long> wide(100'000, 5);
        const auto add = [](sluice::chunk c, sluice::device_span<const int> t, out_span v) {
            sluice::for_each(c.stream, 1, [=](std::size_t) { v[0] = t[t.size() - 1]; });
        };
        auto pipeline = sluice::make_pipeline()
                            .copy_in<table>()
                            .copy_in<source>()
                            .compute<sluice::reads<table>, sluice::updates<source>>(add)
                            .copy_out<source>()
                            .build({.memory_budget = 1 << 20});
        pipeline.run(from<table>(sluice::converted(wide)), from<source>(data), to<source>(data));
        EXPECT_EQ(data[0], 5U);
        EXPECT_LE(simulation.counts().pinned_bytes, 1 << 20);
    }
    auto pipeline = sluice::make_pipeline().copy_in<source>().copy_out<source>().build(
        {.chunk_items = 4 << 20, .memory_budget = 17 << 20});
    const sluice::stream stream;
    auto batches = pipeline.start_prefetch<source>(from<source>(data));
    EXPECT_EQ(batches.next(stream).items(), data.size());
    EXPECT_LE(simulation.counts().pinned_bytes, 17 << 20);
}

} // namespace footprint_test
