#include <sluice/resource/device.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

int main(int argc, char** argv) {
    // A death test's child may need to set the environment before the runtime starts.
    const bool is_child = std::any_of(argv, argv + argc, [](std::string_view argument) {
        return argument.starts_with("--gtest_internal_run_death_test");
    });
    testing::InitGoogleTest(&argc, argv);
    // A child that runs the program afresh has a device, and threads, of its own.
    GTEST_FLAG_SET(death_test_style, "threadsafe");

    if (!is_child && sluice::device_count() == 0) {
        std::puts("Skipped: these tests need a GPU.");
        return 77;
    }
    return RUN_ALL_TESTS();
}
