#include <support/threads.hpp>

#include <sluice/engine/thread_pool.hpp>

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <stdexcept>
#include <vector>

namespace thread_pool_test {

using namespace sluice::detail;
using support::threads_in_process;

/// Its counts are plain ints, so that a part run twice or seen early is also a race.
struct counting_job final : job {
    std::vector<int> runs;
    std::function<void()> work = [] {};
    std::shared_ptr<event_count> on_done = std::make_shared<event_count>();

    void submit_to(const thread_pool::lease& threads, job_kind kind, std::size_t parts) {
        runs.assign(parts, 0);
        threads.submit(*this, kind, parts, on_done);
    }

    /// It helps with copies only if it is given the lease.
    bool ran_each_part_once(const thread_pool::lease* threads = nullptr) const {
        for (std::uint32_t seen = on_done->epoch(); !is_done(); seen = on_done->epoch())
            if (threads == nullptr || !threads->help()) on_done->wait(seen);
        return runs == std::vector<int>(runs.size(), 1);
    }

    void perform(std::size_t part) override {
        ++runs[part];
        work();
    }
};

TEST(JobQueue, GivesPartsInOrderAndReusesItsRoom) {
    job_queue<int> queue;
    std::vector<int> jobs(job_queue<int>::capacity);
    for (int round = 0; round < 3; ++round) {
        EXPECT_TRUE(queue.empty());
        EXPECT_EQ(queue.claim().of, nullptr);
        for (std::size_t i = 0; i < jobs.size(); ++i) {
            ASSERT_FALSE(queue.full());
            queue.add(jobs[i], i % 3 + 1);
        }
        EXPECT_TRUE(queue.full());
        for (std::size_t i = 0; i < jobs.size(); ++i) {
            for (std::size_t index = 0; index <= i % 3; ++index) {
                const job_queue<int>::part taken = queue.claim();
                ASSERT_EQ(taken.of, &jobs[i]);
                ASSERT_EQ(taken.index, index);
            }
        }
    }
}

TEST(ThreadPool, RunsEachPartOnceWhileSeveralRunsComeAndGo) {
    const std::shared_ptr<thread_pool> pool = thread_pool::shared();
    const auto runs = [&](unsigned seed) {
        std::mt19937 random(seed);
        for (const std::size_t room : {1, 4, 2, 9}) {
            const thread_pool::lease threads(*pool, {3, 3, 3 + static_cast<int>(room)});
            std::vector<counting_job> jobs(room);
            for (counting_job& each : jobs) each.skip();
            for (std::size_t turn = 0; turn < 500; ++turn) {
                counting_job& next = jobs[random() % room];
                EXPECT_TRUE(next.ran_each_part_once(&threads));
                const unsigned draw = random() % 8;
                const job_kind kind = draw == 0   ? job_kind::call
                                      : draw == 1 ? job_kind::blocking
                                                  : job_kind::copy;
                next.submit_to(threads, kind, kind == job_kind::copy ? 1 + random() % 20 : 1);
            }
            for (const counting_job& each : jobs) EXPECT_TRUE(each.ran_each_part_once(&threads));
        }
    };
    const std::jthread first(runs, 1), second(runs, 2), third(runs, 3);
}

TEST(ThreadPool, KeepsOneExceptionOfManyAndForgetsItOnReuse) {
    const std::shared_ptr<thread_pool> pool = thread_pool::shared();
    const thread_pool::lease threads(*pool, {4, 4, 0});
    counting_job counted;
    counted.work = [] { throw std::length_error("a part"); };
    counted.submit_to(threads, job_kind::copy, 50);
    ASSERT_TRUE(counted.ran_each_part_once(&threads));
    EXPECT_THROW(counted.result(), std::length_error);

    counted.work = [] {};
    const double before = now();
    counted.submit_to(threads, job_kind::copy, 50);
    ASSERT_TRUE(counted.ran_each_part_once(&threads));
    const host_interval when = counted.result();
    EXPECT_LE(before, when.start);
    EXPECT_LE(when.start, when.end);
    EXPECT_LE(when.end, now());
}

#if defined(__linux__)
TEST(ThreadPool, StartsWithItsFirstUserIsSharedAndEndsWithItsLast) {
    std::jthread([] {}).join(); // A sanitizer starts a thread of its own with the first.
    sleep_for(0.01);
    const std::ptrdiff_t before = threads_in_process();
    {
        const std::shared_ptr<thread_pool> pool = thread_pool::shared();
        EXPECT_EQ(pool, thread_pool::shared());
        EXPECT_EQ(threads_in_process(), before);
        const thread_pool::lease first(*pool, {3, 3, 0}), second(*pool, {2, 2, 0}),
            third(*pool, {3, 3, 0});
        EXPECT_EQ(threads_in_process(), before + 3);
    }
    // A joined thread stays in the list for a moment.
    for (int tries = 0; tries < 1000 && threads_in_process() != before; ++tries) sleep_for(1e-3);
    EXPECT_EQ(threads_in_process(), before);
}
#endif

/// With MinGW's g++ 12, `std::latch` can sleep through its release.
class polled_latch {
public:
    explicit polled_latch(int count) : left_(count) {}

    void count_down() { --left_; }

    void wait() const {
        while (left_ > 0) sleep_for(100e-6);
    }

    void arrive_and_wait() {
        count_down();
        wait();
    }

private:
    std::atomic<int> left_;
};

TEST(ThreadPool, BlockedCallbacksTakeNoThreadFromAnotherRun) {
    const std::shared_ptr<thread_pool> pool = thread_pool::shared();
    const thread_pool::lease staging(*pool, {2, 2, 0}), calling(*pool, {3, 0, 4});
    polled_latch all_inside(4 + 1), may_leave(1);
    std::vector<counting_job> calls(4);
    for (counting_job& each : calls) {
        each.work = [&] {
            all_inside.count_down();
            may_leave.wait();
        };
        each.submit_to(calling, &each == &calls.back() ? job_kind::blocking : job_kind::call, 1);
    }
    all_inside.arrive_and_wait();

    polled_latch both_copy(2);
    counting_job copy;
    copy.work = [&] { both_copy.arrive_and_wait(); };
    copy.submit_to(staging, job_kind::copy, 2);
    EXPECT_TRUE(copy.ran_each_part_once());
    may_leave.count_down();
    for (const counting_job& each : calls) EXPECT_TRUE(each.ran_each_part_once());
}

TEST(ThreadPool, ARunsLimitHoldsHoweverManyThreadsThereAre) {
    const std::shared_ptr<thread_pool> pool = thread_pool::shared();
    const thread_pool::lease other(*pool, {8, 8, 0}), limited(*pool, {2, 0, 2});
    std::atomic<int> inside{0}, too_many{0};
    std::vector<counting_job> jobs(40);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        jobs[i].work = [&] {
            too_many += ++inside > 2 ? 1 : 0;
            sleep_for(100e-6);
            --inside;
        };
        jobs[i].submit_to(limited, i % 2 == 0 ? job_kind::call : job_kind::copy, 1 + 2 * (i % 2));
    }
    for (const counting_job& each : jobs) EXPECT_TRUE(each.ran_each_part_once());
    EXPECT_EQ(too_many, 0);
}

} // namespace thread_pool_test
