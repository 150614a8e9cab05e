#pragma once

#include <sluice/pipeline/run_state.hpp>
#include <sluice/pipeline/transfers.hpp>

#include <cstring>
#include <string>

namespace sluice::detail::inline SLUICE_ABI {

/// Makes chunks of one input from bytes that arrive in order, straight in its pinned slots. What a
/// chunk leaves over, a halo, a broken item or the start of a record, it carries into the next.
class assembler {
public:
    assembler() = default;
    assembler(run_state& run, int tag) : run_(&run), tag_(tag), item_(spec().item_bytes()) {
        carry_.resize(lead_bytes());
    }

    int tag() const noexcept { return tag_; }
    const tag_spec& spec() const noexcept { return run_->print.tags[tag_]; }

    void open(int slot) {
        slot_ = run_->memory.at(tag_, part::host, slot);
        filled_ = carry_.size();
        std::memcpy(slot_, carry_.data(), filled_);
    }

    char* free_space() const noexcept { return slot_ + filled_; }
    std::size_t free_bytes() const { return slots::bytes_for(spec(), run_->capacity()) - filled_; }
    void add(std::size_t bytes) noexcept { filled_ += bytes; }
    void end() noexcept { ended_ = true; }
    bool has_ended() const noexcept { return ended_; }

    /// The items of the open slot that a chunk could take: whole, with their halo, and up to a cut.
    std::size_t ready_items() const {
        const std::size_t items = lesser(available_items(), run_->capacity());
        if (!spec().cut || items == 0 || takes_the_rest(items)) return items;
        return cut_elements(spec(), slot_ + lead_bytes(), items);
    }

    /// Whether no item follows `items` more.
    bool takes_the_rest(std::size_t items) const noexcept {
        return ended_ && items == available_items();
    }

    /// Completes the open slot with `chunk.items` items.
    /// @throws error if the data ends in a broken item.
    void close(extent& chunk) {
        if (takes_the_rest(chunk.items)) note_broken_item(chunk);
        if (chunk.items == 0) return;
        if (chunk.offset == 0) pad_on_host(spec(), slot_, lead_bytes(), slot_ + lead_bytes());
        const std::size_t taken = lesser(chunk.items * item_, filled_ - lead_bytes());
        carry_.assign(slot_ + taken, filled_ - taken);
        const std::size_t wanted = lead_bytes() + (chunk.items + spec().halo_after) * item_;
        if (spec().halo_after != 0 && wanted > filled_)
            pad_on_host(spec(), slot_ + filled_, wanted - filled_, slot_ + filled_ - item_);
    }

private:
    std::size_t lead_bytes() const noexcept { return spec().halo_before * item_; }

    std::size_t available_items() const noexcept {
        const std::size_t bytes = filled_ - lead_bytes();
        if (ended_) return divide_up(bytes, item_);
        return bytes / item_ - lesser(bytes / item_, spec().halo_after);
    }

    void note_broken_item(extent& chunk) {
        const std::size_t rest = (filled_ - lead_bytes()) % item_;
        if (rest == 0) return;
        if (!spec().partial_last || rest % spec().element_bytes != 0)
            refuse("run",
                   "the last item of '%s' is broken: it has %zu of %zu bytes; if that is "
                   "meant, add sluice::partial_last to its width",
                   spec().name().c_str(), rest, item_);
        run_->shape.tags[tag_].missing_bytes = item_ - rest;
        run_->shape.spread_missing(run_->print, tag_);
        chunk.is_last = true;
    }

    run_state* run_ = nullptr;
    int tag_ = none;
    std::size_t item_ = 1;
    std::string carry_;
    char* slot_ = nullptr;
    std::size_t filled_ = 0;
    bool ended_ = false;
};

/// Reads all of a run's sources, a chunk at a time.
class source_reader final : public chunk_reader {
public:
    static chunk_reader* make(run_state& run) { return new source_reader(run); }

    void read(extent& chunk) override {
        chunk.items = run_.capacity();
        for (assembler& input : inputs_) {
            fill(input, chunk.slot);
            if (run_.stop_reading.load()) chunk.items = 0;
            if (chunk.items != 0) chunk.items = lesser(chunk.items, items_of(input, chunk));
        }
        if (run_.stop_reading.load()) return;
        for (assembler& input : inputs_) {
            if (chunk.items == 0 && !input.takes_the_rest(0))
                refuse("run", "the source of '%s' goes on after %zu items, where another has ended",
                       input.spec().name().c_str(), chunk.offset);
            input.close(chunk);
        }
    }

private:
    explicit source_reader(run_state& run) : run_(run) {
        for (const int tag : run.print.inputs)
            if (run.shape.tags[tag].in.way == path::sequential)
                inputs_.push_back(assembler(run, tag));
    }

    byte_source& source_of(const assembler& input) const noexcept {
        return *run_.shape.tags[input.tag()].in.source;
    }

    void fill(assembler& input, int slot) const {
        input.open(slot);
        while (!input.has_ended() && input.free_bytes() != 0 && !run_.stop_reading.load()) {
            const std::size_t bytes =
                source_of(input).read(input.free_space(), input.free_bytes(), run_.stop_reading);
            if (bytes == 0) input.end();
            input.add(bytes);
        }
    }

    std::size_t items_of(assembler& input, const extent& chunk) const {
        const std::size_t items = input.ready_items();
        if (items != 0 || input.takes_the_rest(0)) return items;
        // One record fills the slot. That is no fault if the data ends with it.
        std::string next(input.spec().element_bytes, '\0');
        if (!input.has_ended() &&
            source_of(input).read(next.data(), next.size(), run_.stop_reading) == 0)
            input.end();
        if (input.ready_items() == 0)
            refuse_long_record(input.spec(), chunk.offset, run_.capacity());
        return input.ready_items();
    }

    run_state& run_;
    list<assembler> inputs_;
};

} // namespace sluice::detail::inline SLUICE_ABI
