// A filter and a sum over four integer columns, in the shape of TPC-H's query 6. The columns are
// plain vectors, generated with that benchmark's value ranges. It checks itself against the CPU.

#include "revenue_query.hpp"

#include <cstdio>

int main() try {
    const query::line_items table(6'000'000); // About scale factor 1.
    auto pipeline = query::build();
    const auto [revenue, report] = query::run(pipeline, table);

    const bool is_right = revenue == query::revenue_on_cpu(table);
    std::printf("%s: the revenue of %zu generated rows is %llu.%04llu\n", is_right ? "ok" : "WRONG",
                report.items, revenue / 10'000, revenue % 10'000);
    std::printf("%zu bytes of columns crossed the link as %zu\n", report.bytes_in,
                report.link_bytes_in);
    return is_right ? 0 : 1;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "revenue_query: %s\n", failure.what());
    return 2;
}
