#pragma once

// Refuses outputs that would overwrite what a run has yet to read, or each other.

#include <sluice/detail/plan/order.hpp>
#include <sluice/pipeline/detail/prepare/endpoints.hpp>
#include <sluice/view/detail/overlap.hpp>

namespace SLUICE_NAMESPACE::detail {

class alias_check {
public:
    alias_check(const pipeline_spec& spec, list<tag_binding>& tags) noexcept
        : spec_(spec), tags_(tags) {}

    /// Returns whether an output is written in the place of an input.
    bool check_memory() const {
        bool in_place = false;
        for (const int output : spec_.outputs) {
            const view* const written = tags_[output].out.data.get();
            if (written == nullptr) continue;
            if (written->contiguous == nullptr && !tags_[output].out.is_plain_range)
                refuse_overlap_within(*written, "run",
                                      located_endpoint::name_of(spec_.tags[output], true));
            for (int tag = 0; tag < tags_.size(); ++tag) {
                const tag_binding& other = tags_[tag];
                if (const auto found = tag > output && other.out.data
                                           ? find_overlap(*written, other.out.data.get())
                                           : std::nullopt)
                    refuse_overlap(output, tag, *other.out.data, *found, "both are outputs");
                const view* const read =
                    other.in.picked ? other.in.picked->rows.get() : other.in.data.get();
                const auto found = read != nullptr ? find_overlap(*written, read) : std::nullopt;
                in_place = in_place || found;
                if (const char* const reason = found ? why_not_in_place(tag, output) : nullptr)
                    refuse_overlap(output, tag, *read, *found, reason);
            }
        }
        return in_place;
    }

    /// A file that is bound twice is read up to its present size, so that it does not matter what
    /// else moves its position or its end.
    void check_files() const {
        for (const int output : spec_.outputs)
            for (const int input : spec_.inputs)
                if (tags_[output].out.place.inode != 0 && tags_[input].in.place.inode == 0 &&
                    has_window_in(tags_[input].in, tags_[output].out.place))
                    refuse_file(output, input, "input");
        for (const int input : spec_.inputs) {
            located_endpoint& in = tags_[input].in;
            for (int tag = 0; in.place.inode != 0 && tag < tags_.size(); ++tag) {
                const bool is_written = in.place.is_in_file_of(tags_[tag].out.place);
                if (is_written && overtakes(tag, input)) refuse_file(tag, input, "input");
                if (is_written || (tag != input && tags_[tag].in.source == in.source))
                    in.fix_length();
            }
        }
        for (const int first : spec_.outputs)
            for (const int second : spec_.outputs)
                if (const located_endpoint &a = tags_[first].out, &b = tags_[second].out;
                    a.sink != b.sink && a.place.is_in_file_of(b.place) && a.place.replaces)
                    refuse_file(first, second, "output");
    }

private:
    [[noreturn]] void refuse_overlap(int output, int other, const view& others,
                                     const overlap& found, const char* reason) const {
        refuse("run", "%s overlaps %s, and %s; give it memory of its own",
               name_piece(*tags_[output].out.data, found.first,
                          located_endpoint::name_of(spec_.tags[output], true))
                   .c_str(),
               name_piece(others, found.second, format("'%s'", spec_.tags[other].name.c_str()))
                   .c_str(),
               reason);
    }

    static bool has_window_in(const located_endpoint& in, const file_place& written) {
        const view* const read = in.picked ? in.picked->rows.get() : in.data.get();
        const random_access* looked_at = nullptr;
        bool found = false;
        if (read == nullptr || !read->needs_host ||
            (!written.replaces && written.position >= written.size))
            return false;
        read->for_each_user_piece(0, read->size, [&](const piece& each) {
            if (each.access != nullptr && std::exchange(looked_at, each.access) != each.access)
                found = found || each.access->place().is_in_file_of(written);
        });
        return found;
    }

    [[noreturn]] void refuse_file(int output, int other, const char* role) const {
        for (const int tag : spec_.outputs)
            if (tags_[tag].out.sink != nullptr) tags_[tag].out.sink->admit(false);
        refuse("run",
               "the output '%s' would overwrite the %s '%s', which is the same file; write to "
               "another file, and rename it afterwards",
               spec_.tags[output].name.c_str(), role, spec_.tags[other].name.c_str());
    }

    bool overtakes(int output, int input) const {
        const file_place& read = tags_[input].in.place;
        const file_place& written = tags_[output].out.place;
        if (written.replaces) return true;
        if (written.position >= read.size) return false;
        const tag_spec& in = spec_.tags[input];
        const tag_spec& out = spec_.tags[output];
        return written.position > read.position || in.halo_before != 0 || out.most_appended != 0 ||
               out.item_bytes() > in.item_bytes();
    }

    const char* why_not_in_place(int input, int output) const {
        const tag_spec& in = spec_.tags[input];
        const tag_spec& out = spec_.tags[output];
        if (tags_[input].in.picked) return "its source may pick any row at any time";
        const view& read = *tags_[input].in.data;
        const view& written = *tags_[output].out.data;
        if (!coincide(read, written, 1)) return "they start at different addresses";
        if (!in.is_chunked() && input == output)
            return nullptr; // It is read before the run, and written after.
        if (in.halo_items() != 0)
            return "that has a halo, which would read what a chunk has overwritten";
        if (!in.is_chunked() || !out.is_chunked() || out.appended ||
            in.item_bytes() != out.item_bytes() ||
            (tags_[input].in.is_plain_range && tags_[output].out.is_plain_range &&
             !coincide(read, written, std::min(read.size, written.size))))
            return "their items differ in size";
        if (!coincide(read, written, std::min(read.size, written.size)) ||
            !std::equal(read.bounds.begin(), read.bounds.end(), written.bounds.begin(),
                        written.bounds.end()))
            return "their pieces differ";
        if (input != output && (tags_[input].in.no_copy || tags_[output].out.no_copy))
            return "one is bound with no_copy";
        const bool ordered =
            ordered_in_chunk(spec_.steps.schedule, copy_step(op_kind::copy_in, input),
                             copy_step(op_kind::copy_out, output));
        return ordered ? nullptr : "nothing orders the copy in before the copy out";
    }

    int copy_step(op_kind what, int tag) const noexcept {
        const list<step_origin>& origins = spec_.steps.origins;
        return static_cast<int>(std::find(origins.begin(), origins.end(), step_origin{what, tag}) -
                                origins.begin());
    }

    const pipeline_spec& spec_;
    list<tag_binding>& tags_;
};

} // namespace SLUICE_NAMESPACE::detail
