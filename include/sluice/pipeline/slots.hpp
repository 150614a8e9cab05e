#pragma once

#include <sluice/exec/arena.hpp>
#include <sluice/pipeline/blueprint.hpp>
#include <sluice/pipeline/routed_plan.hpp>
#include <sluice/pipeline/run_shape.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// The count of an appended buffer, as its host part holds it.
struct appended_count {
    unsigned long long elements;
    std::size_t output_offset; ///< In bytes.
};

/// The memory and the objects of all slots, on all devices.
class slots {
public:
    /// Frees the memory. No run may be under way.
    void reset(int devices, bool guarded) {
        arenas_.clear();
        for (int i = 0; i <= devices; ++i)
            arenas_.push_back(
                arena(i < devices ? memory_kind::device : memory_kind::pinned, guarded));
    }

    /// Lays out `depth` slots with room for `items`, and allocates if they no longer fit.
    void arrange(const blueprint& print, const routed_plan& routed, const run_shape& shape,
                 const lane_streams& streams, int depth, std::size_t items) {
        depth_ = depth;
        for (arena& each : arenas_) each.clear_layout();
        places_.clear();
        places_.resize(print.tags.size() * parts_with_memory * depth);
        if (print.declared.how == style::schedule) return;
        for (int tag = 0; tag < print.tags.size(); ++tag)
            for (int i = 0; i < parts_with_memory; ++i)
                if (needs_memory(print.tags[tag], routed, tag, static_cast<part>(i)))
                    place_part(print, shape.tags[tag], tag, static_cast<part>(i), items);
        try {
            for (int i = 0; i < arenas_.size(); ++i) {
                if (arenas_[i].fits()) continue;
                const stream_ref on = stream_for(streams, i);
                const device_guard guard(on.device());
                arenas_[i].reserve(on, print.pool);
                if (i == devices()) pinned_ = {};
            }
        } catch (const error& cause) {
            if (cause.code() != status_code::out_of_memory) throw;
            throw error(
                format("%s: they are for %d slots of %zu items, so lower chunk_items or depth",
                       cause.what(), depth, items),
                cause.code(), cause.operation(), cause.where());
        }
    }

    /// Finds the pinned memory's address for kernels, which on some systems is not the host's.
    void map_pinned() {
        const arena& pinned = arenas_.back();
        if (pinned_.device_address == nullptr && pinned.capacity() != 0)
            require(api::locate(pinned.base(), 1, pinned_), "mapping pinned slots");
    }

    char* as_device_sees(const char* pinned) const noexcept {
        return static_cast<char*>(pinned_.device_address) + (pinned - arenas_.back().base());
    }

    /// Makes the `per_slot` objects that do not exist yet, each with its device current.
    void make_objects(const blueprint& print) {
        objects_.resize(print.tags.size());
        for (int tag = 0; tag < print.tags.size(); ++tag) {
            list<erased_object>& made = objects_[tag];
            while (print.tags[tag].kind == tag_kind::per_slot && made.size() < depth_) {
                const device_guard guard(print.devices[made.size() % devices()]);
                made.push_back(print.tags[tag].make_object());
            }
        }
    }

    void* object(int tag, int slot) const { return objects_[tag][slot](); }

    /// Null for a part without memory.
    char* at(int tag, part which, int slot) const noexcept {
        const place& found = places_[index_of(tag, which, slot)];
        return found.arena == none ? found.borrowed : arenas_[found.arena].at(found.region);
    }

    /// 0 for a part without memory of its own.
    std::size_t size_of(int tag, part which, int slot) const noexcept {
        const place& found = places_[index_of(tag, which, slot)];
        return found.arena == none ? 0 : arenas_[found.arena].size_of(found.region);
    }

    appended_count& count(int tag, int slot) const noexcept {
        return *reinterpret_cast<appended_count*>(at(tag, part::host_count, slot));
    }

    void arm_guards(const lane_streams& streams) const {
        for (int i = 0; i < arenas_.size(); ++i) arenas_[i].arm_guards(stream_for(streams, i));
    }

    /// @throws error if something wrote just outside a buffer. Nothing may be running.
    void check_guards(const blueprint& print, const lane_streams& streams) const {
        for (int i = 0; i < arenas_.size(); ++i)
            if (const int tag = arenas_[i].overrun_owner(stream_for(streams, i)); tag != none)
                refuse("run",
                       "a stage wrote outside '%s'; with debug.serial set too, the error "
                       "names it",
                       print.tags[tag].name().c_str());
    }

    /// Of a chunked buffer in a slot for `items`.
    static std::size_t bytes_for(const tag_spec& spec, std::size_t items) {
        if (spec.most_appended != 0)
            return byte_size(spec.most_appended, spec.element_bytes, "a slot");
        return byte_size(items, spec.item_bytes(), "a slot") +
               byte_size(spec.halo_before + spec.halo_after, spec.item_bytes(), "a halo");
    }

private:
    struct place {
        int arena = none;
        int region = 0;
        char* borrowed = nullptr; ///< A constant that is used where it is.
    };

    int devices() const noexcept { return arenas_.size() - 1; }

    stream_ref stream_for(const lane_streams& streams, int arena) const noexcept {
        return streams.first_of_device(arena % devices());
    }

    int index_of(int tag, part which, int slot) const noexcept {
        return (tag * parts_with_memory + static_cast<int>(which)) * depth_ + slot;
    }

    static bool needs_memory(const tag_spec& spec, const routed_plan& routed, int tag, part which) {
        if (spec.kind == tag_kind::label || spec.kind == tag_kind::per_slot) return false;
        return routed.used[buffer_of(tag, which)] ||
               (!spec.is_chunked() && which == routed.home[tag]);
    }

    void place_part(const blueprint& print, const tag_binding& bound, int tag, part which,
                    std::size_t items) {
        const tag_spec& spec = print.tags[tag];
        const bool on_host = which == part::host || which == part::host_count;
        const std::size_t bytes = which >= part::device_count ? sizeof(appended_count)
                                  : spec.is_chunked()         ? bytes_for(spec, items)
                                                              : bound.fixed_bytes;
        int copies = depth_;
        if (spec.kind == tag_kind::state) copies = 1;
        if (spec.kind == tag_kind::constant) copies = on_host ? 1 : devices();

        place* const row = &places_[index_of(tag, which, 0)];
        for (int slot = 0; slot < depth_; ++slot) {
            const int arena = on_host ? devices() : slot % devices();
            const location& source = bound.in.where;
            if (slot >= copies)
                row[slot] = row[slot % copies];
            else if (spec.kind == tag_kind::constant && !on_host &&
                     source.kind == memory_kind::device && source.device == print.devices[arena])
                row[slot].borrowed = bound.in.data;
            else
                row[slot] = {arena, arenas_[arena].place(bytes, tag)};
        }
    }

    list<arena> arenas_; ///< One for each device, then the pinned one.
    location pinned_;
    list<place> places_;
    list<list<erased_object>> objects_;
    int depth_ = 0;
};

} // namespace sluice::detail::inline SLUICE_ABI
