#include <sluice/exec/worker_pool.hpp>

#include <gtest/gtest.h>

#include <random>
#include <stdexcept>
#include <vector>

namespace worker_pool_test {

using namespace sluice::detail;

/// Its counts are plain ints, so that a piece run twice or seen early is also a race.
struct counting_job : job {
    std::vector<int> runs;
    bool throws = false;

    void submit_to(worker_pool& pool, std::size_t count) {
        pieces = count;
        runs.assign(count, 0);
        work = [](void*, job& self, std::size_t piece) {
            auto& counted = static_cast<counting_job&>(self);
            ++counted.runs[piece];
            if (counted.throws) throw std::length_error("a piece");
        };
        pool.submit(*this);
    }

    bool ran_each_piece_once(worker_pool& pool) const {
        while (!is_done())
            if (!pool.help()) sched_yield();
        return runs == std::vector<int>(pieces, 1);
    }
};

TEST(JobQueue, GivesPiecesInOrderAndReusesItsRoom) {
    job_queue<int> queue;
    queue.reserve(3);
    int jobs[3] = {};
    for (int round = 0; round < 5; ++round) {
        EXPECT_TRUE(queue.empty());
        EXPECT_EQ(queue.claim().of, nullptr);
        for (std::size_t i = 0; i < 3; ++i) queue.add(jobs[i], i + 1);
        for (std::size_t i = 0; i < 3; ++i) {
            for (std::size_t index = 0; index <= i; ++index) {
                EXPECT_FALSE(queue.empty());
                const job_queue<int>::piece taken = queue.claim();
                EXPECT_EQ(taken.of, &jobs[i]);
                EXPECT_EQ(taken.index, index);
            }
        }
    }
}

TEST(WorkerPool, RunsEachPieceOnceWhileJobsAreReusedAndItsRoomGrows) {
    std::mt19937 random(1);
    worker_pool pool;
    for (const int room : {1, 4, 2, 9}) {
        pool.reserve(room);
        pool.hire(4, 4);
        std::vector<counting_job> jobs(static_cast<std::size_t>(room));
        for (counting_job& each : jobs) each.skip();
        for (std::size_t turn = 0; turn < 2000; ++turn) {
            counting_job& next = jobs[random() % jobs.size()];
            ASSERT_TRUE(next.runs.empty() || next.ran_each_piece_once(pool));
            next.is_callback = random() % 8 == 0;
            next.submit_to(pool, 1 + random() % 20);
        }
        for (const counting_job& each : jobs) ASSERT_TRUE(each.ran_each_piece_once(pool));
    }
}

TEST(WorkerPool, KeepsOneExceptionOfManyAndForgetsItOnReuse) {
    worker_pool pool;
    pool.reserve(1);
    pool.hire(4, 4);
    counting_job work;
    work.throws = true;
    work.submit_to(pool, 50);
    ASSERT_TRUE(work.ran_each_piece_once(pool));
    EXPECT_THROW(work.result(), std::length_error);

    work.throws = false;
    const double before = now();
    work.submit_to(pool, 50);
    ASSERT_TRUE(work.ran_each_piece_once(pool));
    const host_interval when = work.result();
    EXPECT_LE(before, when.start);
    EXPECT_LE(when.start, when.end);
    EXPECT_LE(when.end, now());
}

} // namespace worker_pool_test
