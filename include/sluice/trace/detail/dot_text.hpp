#pragma once

#include <sluice/detail/support/text.hpp>

#include <string_view>

namespace SLUICE_NAMESPACE::detail {

/// The bytes in the character that `text` begins with, or 0 if it is not UTF-8 that XML allows.
constexpr std::size_t character_length(std::string_view text) {
    const unsigned lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= 0x20 || lead == '\t' || lead == '\n' ? 1 : 0;
    const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
    unsigned code = lead & (0x7fU >> length);
    for (std::size_t i = 1; i < length; ++i) {
        const unsigned next = static_cast<unsigned char>(text[i]);
        if ((next & 0xc0U) != 0x80) return 0;
        code = code << 6U | (next & 0x3fU);
    }
    const unsigned lowest = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return code < lowest || code > 0x10ffff || reserved ? 0 : length;
}

/// Joins what `escape(character, is_valid)` returns for each character of `text`. A byte that
/// `character_length` rejects is a character of its own.
template <class Escape>
std::string escaped(std::string_view text, Escape escape) {
    std::string result;
    while (!text.empty()) {
        const std::size_t length = character_length(text);
        const std::string_view character = text.substr(0, length == 0 ? 1 : length);
        result += escape(character, length != 0);
        text.remove_prefix(character.size());
    }
    return result;
}

/// `text` as a Graphviz label, quotes included, for any shape but `record`. A newline breaks the
/// line, and a byte that is no printable UTF-8 becomes U+FFFD.
inline std::string dot_quoted(std::string_view text) {
    // dot reads no string longer than 16 KiB, but joins strings with a plus.
    constexpr std::size_t longest_string = 4096;
    std::size_t length = 1;
    const auto escape = [&length](std::string_view character, bool is_valid) {
        std::string shown(is_valid ? character : "\xef\xbf\xbd");
        if (shown == "\"" || shown == "\\") shown.insert(0, 1, '\\');
        if (shown == "\n") shown = "\\n";
        if (shown == "&") shown = "&amp;";
        const bool starts_string = length > longest_string;
        length = (starts_string ? 0 : length) + shown.size();
        return starts_string ? "\" + \"" + shown : shown;
    };
    return format("\"%s\"", escaped(text, escape).c_str());
}

} // namespace SLUICE_NAMESPACE::detail
