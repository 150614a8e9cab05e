#pragma once

// TPC-H's query 6 on columns in plain vectors, which cross the link packed.

#include "line_items.hpp"

#include <sluice/packing.hpp>
#include <sluice/pipeline.hpp>

#include <array>
#include <functional>

namespace query {

struct ship_date : sluice::buffer<std::int32_t> {};
struct discount : sluice::buffer<std::int64_t> {};
struct quantity : sluice::buffer<std::int64_t> {};
struct price : sluice::buffer<std::int64_t> {};
struct revenue : sluice::partial<unsigned long long> {};

using decimals = sluice::device_span<const std::int64_t>;

/// It sees the columns as they are on the host: nothing here knows of packing.
inline void add_revenue(sluice::chunk c, sluice::device_span<const std::int32_t> dates,
                        decimals discounts, decimals quantities, decimals prices,
                        sluice::device_span<unsigned long long> sum) {
    sluice::for_each(c.stream, dates.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        if (is_selected(dates[i], discounts[i], quantities[i]))
            sluice::atomic_add(sum[0], static_cast<unsigned long long>(prices[i]) *
                                           static_cast<unsigned long long>(discounts[i]));
    });
}

inline auto build(const sluice::options& options = {}) {
    return sluice::make_pipeline()
        .copy_in<ship_date>()
        .copy_in<discount>()
        .copy_in<quantity>()
        .copy_in<price>()
        .compute<sluice::reads<ship_date, discount, quantity, price>, sluice::updates<revenue>>(
            add_revenue)
        .copy_out<revenue>(std::plus<>())
        .build(options);
}

struct answer {
    unsigned long long revenue;
    sluice::run_report report;
};

inline answer run(decltype(build())& pipeline, const line_items& table) {
    std::array<unsigned long long, 1> sum{};
    const sluice::run_report report =
        pipeline.run(sluice::from<ship_date>(sluice::packed(table.ship_date)),
                     sluice::from<discount>(sluice::packed(table.discount)),
                     sluice::from<quantity>(sluice::packed(table.quantity)),
                     sluice::from<price>(sluice::packed(table.price)), sluice::to<revenue>(sum));
    return {sum[0], report};
}

} // namespace query
