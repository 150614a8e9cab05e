#pragma once

// What a builder's calls come to: a list of words, with tags lowered to integers.

namespace sluice::detail {

enum class tag_kind { label, buffer, constant, state, partial, per_slot };

enum class verb {
    on,
    wait,
    wait_previous,
    wait_reuse,
    record,
    copy_in,
    copy_out,
    stage,      ///< The words for its clauses follow.
    host_stage, ///< Likewise.
    reads,
    writes,
    updates,
    appends,
    uses,
    setting, ///< Names a tag, for a width or the like.
};

struct word {
    verb what = verb::setting;
    tag_kind kind = tag_kind::label;
    int tag = 0;

    constexpr bool is_wait() const { return what >= verb::wait && what <= verb::wait_reuse; }
    constexpr bool is_copy() const { return what == verb::copy_in || what == verb::copy_out; }
    constexpr bool is_stage() const { return what == verb::stage || what == verb::host_stage; }
    constexpr bool is_clause() const { return what >= verb::reads && what <= verb::uses; }
};

// As template arguments, integers keep the builder's type short in error messages.
constexpr int encode(verb what, tag_kind kind, int tag) {
    return static_cast<int>(what) | static_cast<int>(kind) << 4 | tag << 7;
}
constexpr word decode(int code) {
    return {static_cast<verb>(code & 15), static_cast<tag_kind>(code >> 4 & 7), code >> 7};
}

enum class style {
    inferred,
    manual,
    schedule, ///< Manual, over buffers that the user owns.
};

struct declaration {
    const word* words = nullptr;
    int word_count = 0;
    int tag_count = 0;
    style how = style::inferred;

    constexpr const word* begin() const { return words; }
    constexpr const word* end() const { return words + word_count; }
};

} // namespace sluice::detail
