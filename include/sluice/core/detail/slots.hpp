#pragma once

#include <sluice/core/detail/run_bindings.hpp>
#include <sluice/engine/arena.hpp>

namespace SLUICE_NAMESPACE::detail {

/// The count of an appended buffer, as its host part holds it.
struct appended_count {
    unsigned long long elements;
    std::size_t output_offset; ///< In bytes.
};

/// Where each part of each tag lies, in each slot.
class slot_table {
public:
    struct place {
        char* data = nullptr;  ///< Null for a part without memory.
        std::size_t bytes = 0; ///< 0 unless the memory is the pipeline's own.
        int arena = none;
        int region = 0;
    };

    slot_table() = default;
    slot_table(int tags, int depth) : places_(tags * parts_per_tag * depth), depth_(depth) {}

    place& at(int tag, slot_part which, int slot) noexcept {
        return places_[buffer_of(tag, which) * depth_ + slot];
    }
    const place& at(int tag, slot_part which, int slot) const noexcept {
        return places_[buffer_of(tag, which) * depth_ + slot];
    }
    list<place>& all() noexcept { return places_; }

    appended_count& count(int tag, int slot) const noexcept {
        return *reinterpret_cast<appended_count*>(at(tag, slot_part::host_count, slot).data);
    }

    /// What kernels add to an address in a pinned slot. On some systems it is not 0.
    std::ptrdiff_t pinned_shift = 0;

private:
    list<place> places_;
    int depth_ = 0;
};

/// Owns the memory and the objects of all slots, on all devices.
class slot_memory {
public:
    slot_memory(const pipeline_spec& spec, const lane_streams& streams)
        : spec_(spec), streams_(streams), objects_(spec.tags.size()) {}

    /// Frees the memory. No run may be under way. A `budget` of 0 is none.
    SLUICE_DETAIL_COLD void reset(bool guarded, std::size_t budget, int threads) {
        budget_ = budget;
        arenas_.clear();
        side_buffer = {};
        for (int i = 0; i < devices(); ++i)
            arenas_.push_back(arena(memory_kind::device, guarded,
                                    (spec_.pool ? spec_.pool : spec_.device_allocator).get()));
        arenas_.push_back(
            arena(memory_kind::pinned, guarded, spec_.pinned_allocator.get(), threads));
    }

    /// Lays out `depth` slots with room for `items`, and allocates if they no longer fit. That
    /// makes earlier tables invalid.
    SLUICE_DETAIL_COLD slot_table arrange(const routed_plan& routed, const run_bindings& bindings,
                                          int depth, std::size_t items, bool free_first) {
        slot_table table(spec_.tags.size(), depth);
        for (arena& each : arenas_) each.clear_layout();
        for (int tag = 0; tag < spec_.tags.size(); ++tag)
            for (const part_spec& each : every_part)
                if (each.has_memory && needs_memory(routed, bindings, tag, each.which))
                    place_part(table, bindings, tag, each.which, depth, items);
        check_budget(bindings);
        if (side_buffer.pinned_bytes > spare_pinned_bytes()) side_buffer = {};
        // The old memory and the new together could exceed a budget.
        for (int i = 0; i < arenas_.size(); ++i)
            arenas_[i].reserve(stream_for(i), free_first || budget_ != 0);
        for (slot_table::place& each : table.all())
            if (each.arena != none) each.data = arenas_[each.arena].at(each.region);
        if (char* const pinned = arenas_.back().base(); routed.is_mapped && pinned != nullptr)
            table.pinned_shift = static_cast<char*>(locate(pinned, 1).device_address) - pinned;
        return table;
    }

    /// Makes the `per_slot` objects that do not exist yet, each with its device current.
    SLUICE_DETAIL_COLD void add_objects(slot_table& table, int depth) {
        for (int tag = 0; tag < spec_.tags.size(); ++tag) {
            for (int slot = 0; spec_.tags[tag].kind == tag_kind::per_slot && slot < depth; ++slot) {
                const device_guard guard(spec_.devices[slot % devices()]);
                if (slot == objects_[tag].size())
                    objects_[tag].push_back(spec_.tags[tag].make_object());
                table.at(tag, slot_part::device, slot).data =
                    static_cast<char*>(objects_[tag][slot]());
            }
        }
    }

    std::span<const arena> arenas() const noexcept { return {arenas_.begin(), arenas_.end()}; }

    /// What the slots leave of the budget.
    std::size_t spare_pinned_bytes() const noexcept {
        if (budget_ == 0) return SIZE_MAX;
        return budget_ -
               std::min(budget_, std::max(arenas_.back().footprint(), arenas_.back().held_bytes()));
    }

    /// An object with pinned memory that endpoints keep from run to run. It is dropped when the
    /// budget no longer has room for it.
    struct {
        std::shared_ptr<void> object;
        std::size_t pinned_bytes = 0;
    } side_buffer;

private:
    int devices() const noexcept { return spec_.devices.size(); }
    stream_ref stream_for(int arena) const noexcept {
        return streams_.first_of_device(arena % devices());
    }

    SLUICE_DETAIL_COLD void check_budget(const run_bindings& bindings) {
        for (int i = 0; i < arenas_.size() && budget_ != 0; ++i) {
            const std::size_t staging = i < devices() ? 0 : bindings.spare_pinned_bytes;
            const std::size_t bytes = arenas_[i].footprint() + staging;
            if (bytes <= budget_) continue;
            std::string text =
                format("sluice: %zu bytes of %s memory exceed the memory_budget of %zu", bytes,
                       i < devices() ? "device" : "pinned", budget_);
            if (staging != 0)
                text += format("; %zu of them stage constants, states or partials", staging);
            throw error(text, status_code::out_of_memory, "making slots");
        }
        if (spare_pinned_bytes() < bindings.spare_pinned_bytes) arenas_.back().release();
    }

    bool needs_memory(const routed_plan& routed, const run_bindings& bindings, int index,
                      slot_part which) const {
        const tag_spec& tag = spec_.tags[index];
        if (tag.kind == tag_kind::label || tag.kind == tag_kind::per_slot ||
            bindings.tags[index].no_copy())
            return false;
        return routed.used[buffer_of(index, which)] ||
               (!tag.is_chunked() && which == routed.home[index]);
    }

    SLUICE_DETAIL_COLD void place_part(slot_table& table, const run_bindings& bindings, int index,
                                       slot_part which, int depth, std::size_t items) {
        const tag_spec& tag = spec_.tags[index];
        const tag_binding& bound = bindings.tags[index];
        const bool on_host = space_of(which) == memory_kind::pinned;
        const bool is_count = which == slot_part::device_count || which == slot_part::host_count;
        std::size_t bytes = is_count ? sizeof(appended_count) : bound.fixed_bytes;
        if (!is_count && tag.is_chunked())
            bytes = (which == slot_part::received ? bound.in->received_bytes(items)
                                                  : bindings.chunks->slot_bytes(index, items)) +
                    (tag.ends_chunks && on_host ? tag.element_bytes : 0);
        int copies = depth;
        if (tag.kind == tag_kind::state) copies = 1;
        if (tag.kind == tag_kind::constant) copies = on_host ? 1 : devices();

        const view* const constant =
            tag.kind == tag_kind::constant && !on_host ? bound.data(false) : nullptr;
        for (int slot = 0; slot < depth; ++slot) {
            const int arena = on_host ? devices() : slot % devices();
            slot_table::place& place = table.at(index, which, slot);
            if (slot >= copies)
                place = table.at(index, which, slot % copies);
            else if (constant != nullptr && constant->contiguous != nullptr &&
                     constant->where.kind == memory_kind::device &&
                     constant->where.device == spec_.devices[arena])
                place.data = constant->contiguous; // It is used where it is.
            else
                place = {nullptr, bytes, arena,
                         arenas_[arena].place(bytes, buffer_of(index, slot_part::device),
                                              tag.alignment)};
        }
    }

    const pipeline_spec& spec_;
    const lane_streams& streams_;
    list<arena> arenas_; ///< One for each device, then the pinned one.
    list<list<erased_object>> objects_;

    std::size_t budget_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
