#pragma once

// Four columns of TPC-H's lineitem table, and its query 6. The data is generated here, with the
// value ranges of that benchmark's specification. It is not the benchmark's own data.

#include <sluice/resources.hpp>

#include <cstdint>
#include <random>
#include <vector>

namespace query {

/// Dates are days since 1970, and the rest are decimals in hundredths.
struct line_items {
    std::vector<std::int32_t> ship_date;
    std::vector<std::int64_t> discount, quantity, price;

    explicit line_items(std::size_t rows)
        : ship_date(rows), discount(rows), quantity(rows), price(rows) {
        std::mt19937_64 random(6);
        const auto between = [&](int least, int greatest) {
            return least + static_cast<int>((random() >> 32) * (greatest - least + 1) >> 32);
        };
        for (std::size_t i = 0; i < rows; ++i) {
            const std::int64_t units = between(1, 50);
            ship_date[i] = between(8035, 10'440); // The order's, from 1992-01-01 to 1998-08-02.
            ship_date[i] += between(1, 121);
            discount[i] = between(0, 10);
            quantity[i] = 100 * units;
            price[i] = units * between(90'100, 209'899);
        }
    }
};

/// Shipped in 1994, at a discount of 5% to 7%, in a quantity below 24.
SLUICE_HOST_DEVICE inline bool is_selected(std::int32_t ship_date, std::int64_t discount,
                                           std::int64_t quantity) {
    return ship_date >= 8766 && ship_date < 9131 && discount >= 5 && discount <= 7 &&
           quantity < 2400;
}

/// In ten-thousandths.
inline unsigned long long revenue_on_cpu(const line_items& table) {
    unsigned long long sum = 0;
    for (std::size_t i = 0; i < table.price.size(); ++i)
        if (is_selected(table.ship_date[i], table.discount[i], table.quantity[i]))
            sum += static_cast<unsigned long long>(table.price[i] * table.discount[i]);
    return sum;
}

} // namespace query
