#pragma once

#include <sluice/pipeline/detail/declare/builder_op.hpp>
#include <sluice/pipeline/diagnostics.hpp>
#include <sluice/resource/span.hpp>

namespace SLUICE_NAMESPACE::detail {

template <class T, tag_kind Kind>
struct tag_base {
    using element_type = T;
    static constexpr tag_kind sluice_kind = Kind;
};

template <class T, tag_kind Kind>
struct memory_tag_base
    : tag_base<T, Kind>,
      std::conditional_t<element<T>, std::true_type, diagnostics::not_trivially_copyable<T>> {};

template <class Tag>
concept any_tag = std::is_same_v<decltype(Tag::sluice_kind), const tag_kind>;

template <class Tag, tag_kind Kind>
concept tag_of = any_tag<Tag> && Tag::sluice_kind == Kind;

template <class Tag>
concept memory_tag = any_tag<Tag> && Tag::sluice_kind != tag_kind::per_slot;

/// A tag whose memory is cut into chunks.
template <class Tag>
concept chunked_tag = tag_of<Tag, tag_kind::buffer>;

template <op_kind Kind, class... Tags>
struct clause_base {};

template <op_kind Kind, class... Tags>
clause_base<Kind, Tags...> as_clause(const clause_base<Kind, Tags...>&);

template <class Clause>
concept clause = requires(const Clause& given) { detail::as_clause(given); };

} // namespace SLUICE_NAMESPACE::detail

namespace SLUICE_NAMESPACE {

/// A tag derives from one of these five, which says how many of it there are.

/// One for each slot, holding a chunk.
template <class T>
struct buffer : detail::memory_tag_base<T, detail::tag_kind::buffer> {};

/// One for each device, copied in before the first chunk and then only read.
template <class T>
struct constant : detail::memory_tag_base<T, detail::tag_kind::constant> {};

/// One, handed from chunk to chunk in order. It starts at zero unless it is copied in.
template <class T>
struct state : detail::memory_tag_base<T, detail::tag_kind::state> {};

/// One for each slot, kept from chunk to chunk and merged after the last: a reduction whose chunks
/// need not wait for each other.
template <class T>
struct partial : detail::memory_tag_base<T, detail::tag_kind::partial> {};

/// One object for each slot, such as a cuBLAS handle.
template <class T>
struct per_slot : detail::tag_base<T, detail::tag_kind::per_slot> {};

/// The clauses of a stage. Its body gets one parameter for each tag, in the order written.
template <detail::any_tag... Tags>
struct reads : detail::clause_base<detail::op_kind::reads, Tags...> {};
template <detail::any_tag... Tags>
struct writes : detail::clause_base<detail::op_kind::writes, Tags...> {};
template <detail::any_tag... Tags>
struct updates : detail::clause_base<detail::op_kind::updates, Tags...> {};
template <detail::any_tag... Tags>
struct appends : detail::clause_base<detail::op_kind::appends, Tags...> {};
template <detail::any_tag... Tags>
struct uses : detail::clause_base<detail::op_kind::uses, Tags...> {};

/// What a built pipeline is run with, in the order of `copy_in` and of `copy_out`.
template <class... Tags>
struct inputs {};
template <class... Tags>
struct outputs {};

} // namespace SLUICE_NAMESPACE
