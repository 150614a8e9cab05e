#pragma once

#include <sluice/declare/body.hpp>
#include <sluice/declare/lower.hpp>
#include <sluice/exec/lane_streams.hpp>
#include <sluice/pipeline/options.hpp>
#include <sluice/resource/memory_pool.hpp>
#include <sluice/support/callback.hpp>

#include <string>

namespace sluice::detail::inline SLUICE_ABI {

/// A `per_slot` object: calling it gives its address.
using erased_object = callback<void*()>;

/// All that is known of a tag at run time. A tag is a buffer, a lane or an event.
struct tag_spec {
    const char* signature = nullptr;
    tag_kind kind = tag_kind::label;

    std::size_t element_bytes = 0;
    std::size_t width = 0; ///< 0 if none was given.
    bool partial_last = false;
    std::size_t halo_before = 0;
    std::size_t halo_after = 0;
    edge halo_edge = edge::zero;
    std::size_t most_appended = 0; ///< In a chunk; 0 for as many as the slot's items hold.
    bool copied_in = false;
    bool copied_out = false;
    bool appended = false;
    callback<std::size_t(const char* elements, std::size_t count)> cut{};
    callback<void(char* into, const char* from, std::size_t count)> merge{};
    std::string identity{}; ///< The bytes of the element that a partial starts as.
    callback<erased_object()> make_object{};

    int priority = 0;
    maybe_stream stream{};

    std::string name() const { return name_in_signature(signature); }
    bool is_chunked() const noexcept { return kind == tag_kind::buffer; }
    bool has_halo() const noexcept { return halo_before + halo_after != 0; }
    std::size_t item_bytes() const noexcept { return element_bytes * (width == 0 ? 1 : width); }
};

struct stage_spec {
    erased_body body{};
    std::string name{};
    bool touches_once = false;
    bool replay = false;
    int priority = 0;
};

/// What a builder gathers, with the types gone.
struct blueprint {
    declaration declared{};
    lowered steps{};
    list<tag_spec> tags{};
    list<stage_spec> stages{};
    list<int> inputs{}; ///< Tags, in the order of the pipeline's type.
    list<int> outputs{};
    list<maybe_stream> streams{};
    list<int> devices{};
    native_pool pool = nullptr;
    bool runs_once = false; ///< Then slots are no larger than that run needs.

    tag_spec& tag(int index) {
        if (tags.size() <= index) tags.resize(index + 1);
        return tags[index];
    }

    /// Lowers the builder's words, and refuses settings that contradict each other.
    void complete(const declaration& words) {
        declared = words;
        steps = lower(words);
        for (const word& each : words) {
            tag_spec& spec = tag(each.tag);
            if (each.what == verb::appends) spec.appended = true;
            if (each.what == verb::copy_in) spec.copied_in = true;
            if (each.what == verb::copy_out) spec.copied_out = true;
            if (each.is_copy()) (each.what == verb::copy_in ? inputs : outputs).push_back(each.tag);
        }
        int cuts = 0;
        for (const tag_spec& spec : tags) {
            cuts += spec.cut ? 1 : 0;
            if (const char* const reason = contradiction(spec, cuts))
                refuse("build", "'%s' %s", spec.name().c_str(), reason);
        }
    }

private:
    static const char* contradiction(const tag_spec& spec, int cuts) {
        if ((spec.has_halo() || spec.cut) && !spec.copied_in)
            return "has a halo or a cut, which only a buffer that is copied in can have";
        if (spec.partial_last && (spec.has_halo() || spec.appended))
            return "cannot have a short last item as well as a halo or appends; pad the data";
        if (spec.cut && spec.width > 1) return "is cut between elements, so it cannot have a width";
        if (spec.cut && cuts > 1)
            return "is a second buffer with a cut; the others follow the first";
        if (spec.most_appended != 0 && !spec.appended)
            return "has a limit from at_most, but no stage appends to it";
        if (spec.kind == tag_kind::per_slot && !spec.make_object)
            return "has no default constructor; say how to make one with create<Tag>(factory)";
        return nullptr;
    }
};

} // namespace sluice::detail::inline SLUICE_ABI
