#pragma once

#include <sluice/dag.hpp>

#include <support/testing.hpp>

#include <optional>

namespace dag_support {

/// Skips the test where the toolkit, driver or GPU has no green contexts.
class Partition : public testing::Test {
protected:
    void SetUp() override {
        try {
            sides = sluice::sm_partition::split(7);
        } catch (const sluice::error& refusal) {
            if (refusal.code() != sluice::detail::status_code::not_supported) throw;
            GTEST_SKIP() << refusal.what();
        }
    }

    std::optional<std::pair<sluice::sm_partition, sluice::sm_partition>> sides;
};

} // namespace dag_support
