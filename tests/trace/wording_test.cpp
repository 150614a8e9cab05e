#include <sluice/trace/detail/wording.hpp>

#include <gtest/gtest.h>

namespace wording_test {

using namespace sluice::detail::traces;

TEST(Wording, SpellsOutWhatWouldSteerATerminal) {
    EXPECT_EQ(printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\n\x7f)");
    EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
    EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
    EXPECT_EQ(printable(std::string{'a', '\0', '\xff', '\xe6'}), R"(a\x00\xff\xe6)");
    EXPECT_EQ(printable("größe 水 🌊"), "größe 水 🌊");
}

TEST(Wording, ShortensBetweenCharacters) {
    EXPECT_EQ(shortened("水水水水水", 5), "水水水水水");
    EXPECT_EQ(shortened("水水水水水水", 5), "水水...");
}

TEST(Wording, RoundsIntoTheNextUnit) {
    EXPECT_EQ(duration_text(0), "0.00 us");
    EXPECT_EQ(duration_text(999.4e-6), "999 us");
    EXPECT_EQ(duration_text(999.6e-6), "1.00 ms");
    EXPECT_EQ(duration_text(9.996), "10.0 s");
    EXPECT_EQ(decimal(3.007, 2), "3.01");
}

} // namespace wording_test
