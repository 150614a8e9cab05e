#pragma once

#include <sluice/detail/config.hpp>

#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <string>

namespace SLUICE_NAMESPACE::detail {

inline std::string format_list(const char* pattern, std::va_list arguments) {
    std::va_list again;
    va_copy(again, arguments);
    const int length = std::vsnprintf(nullptr, 0, pattern, again);
    va_end(again);
    std::string text;
    text.resize(length > 0 ? static_cast<std::size_t>(length) : 0);
    std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
    return text;
}

/// printf into a string: g++ 12 has no <format>.
SLUICE_DETAIL_PRINTF(1, 2) inline std::string format(const char* pattern, ...) {
    std::va_list arguments;
    va_start(arguments, pattern);
    std::string text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

template <class T>
const char* signature_with() {
    return SLUICE_DETAIL_SIGNATURE;
}

/// The type's name in what `signature_with` returned, without its enclosing scopes.
inline std::string name_in_signature(const char* signature) {
    // g++ and clang end with "T = tag]", and MSVC with "signature_with<struct tag>(void)".
    const char* const named = std::strstr(signature, "T = ");
    const char* first = named != nullptr ? named + 4 : std::strchr(signature, '<') + 1;
    const char* const last = std::strrchr(signature, named != nullptr ? ']' : '>');
    int nesting = 0;
    for (const char* at = first; at != last; ++at) {
        if (*at == '<' || *at == '(') ++nesting;
        if (*at == '>' || *at == ')') --nesting;
        if (nesting == 0 && (*at == ':' || (*at == ' ' && named == nullptr && at + 1 != last)))
            first = at + 1;
    }
    return format("%.*s", static_cast<int>(last - first), first);
}

} // namespace SLUICE_NAMESPACE::detail
