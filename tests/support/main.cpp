#include <sluice/resource/device.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

namespace {

/// A filter for the tests whose files are in `directory`: one suite of a program that has several.
std::string tests_in(std::string_view directory) {
    std::string filter;
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    for (int i = 0; i < all.total_test_suite_count(); ++i) {
        const testing::TestSuite& suite = *all.GetTestSuite(i);
        for (int j = 0; j < suite.total_test_count(); ++j) {
            const testing::TestInfo& test = *suite.GetTestInfo(j);
            if (std::string_view(test.file()).starts_with(directory))
                filter.append(suite.name()).append(".").append(test.name()).append(":");
        }
    }
    return filter;
}

} // namespace

int main(int argc, char** argv) {
    // A death test's child may need to set the environment before the runtime starts.
    const bool is_child = std::any_of(argv, argv + argc, [](std::string_view argument) {
        return argument.starts_with("--gtest_internal_run_death_test");
    });
    testing::InitGoogleTest(&argc, argv);
    // A child that runs the program afresh has a device, and threads, of its own.
    GTEST_FLAG_SET(death_test_style, "threadsafe");

    constexpr std::string_view option = "--directory=";
    if (!is_child && argc > 1 && std::string_view(argv[1]).starts_with(option)) {
        GTEST_FLAG_SET(filter, tests_in(argv[1] + option.size()));
        if (GTEST_FLAG_GET(filter).empty()) {
            std::printf("No test matches %s.\n", argv[1]);
            return 1;
        }
    }

    if (!is_child && sluice::device_count() == 0) {
        std::puts("Skipped: these tests need a GPU.");
        return 77;
    }
    return RUN_ALL_TESTS();
}
