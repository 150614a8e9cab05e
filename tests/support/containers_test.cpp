// What is written by hand where the standard library would not do.

#include <sluice/detail/os/futex.hpp>
#include <sluice/detail/support/callback.hpp>
#include <sluice/detail/support/clock.hpp>
#include <sluice/detail/support/list.hpp>

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <string>
#include <vector>

namespace containers_test {

using namespace sluice::detail;

TEST(List, BehavesAsAVectorUnderRandomChanges) {
    std::mt19937 random(1);
    list<std::string> values;
    std::vector<std::string> expected;
    for (int turn = 0; turn < 2000; ++turn) {
        const int size = static_cast<int>(random() % 40);
        const std::string text(random() % 40, static_cast<char>('a' + turn % 26));
        switch (random() % 6) {
        case 0:
            values.resize(size);
            expected.resize(size);
            break;
        case 1:
            values = list<std::string>(size, text);
            expected.assign(size, text);
            break;
        case 2: values = list<std::string>(values); break;
        case 3:
            values.clear();
            expected.clear();
            break;
        default: EXPECT_EQ(values.push_back(text), expected.emplace_back(text));
        }
        ASSERT_EQ(std::vector(values.begin(), values.end()), expected);
    }
}

TEST(List, ReleasesWhatItDropsAndWorksInAConstantExpression) {
    const auto shared = std::make_shared<int>();
    list<std::shared_ptr<int>> owners(5, shared);
    owners.resize(2);
    EXPECT_EQ(shared.use_count(), 3);
    owners.clear();
    EXPECT_EQ(shared.use_count(), 1);
    static_assert(list<int>(3, 7).back() == 7);
}

TEST(Callback, OwnsAMoveOnlyCallableAndDestroysItOnce) {
    const auto shared = std::make_shared<int>(2);
    callback<int(int)> first(
        [shared, own = std::make_unique<int>(3)](int x) { return x * *shared + *own; });
    callback<int(int)> second;
    EXPECT_FALSE(second);
    second = std::move(first);
    EXPECT_FALSE(first); // NOLINT(bugprone-use-after-move): that state is what is tested.
    EXPECT_EQ(second(10), 23);
    EXPECT_EQ(shared.use_count(), 2);
    second = {};
    EXPECT_EQ(shared.use_count(), 1);
}

TEST(Futex, AWaitEndsOnAnotherValueAtItsTimeLimitOrWhenWoken) {
    futex_word word{1};
    futex_wait(word, 0);
    const double start = now();
    futex_wait(word, 1, 2e-3);
    EXPECT_GE(now() - start, 2e-3);

    const std::jthread waker([&] {
        sleep_for(2e-3);
        word.store(2);
        futex_wake(word);
    });
    futex_wait(word, 1);
    EXPECT_EQ(word.load(), 2U);
}

} // namespace containers_test
