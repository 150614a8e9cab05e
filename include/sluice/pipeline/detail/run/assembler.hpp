#pragma once

#include <sluice/pipeline/detail/run/chunk_table.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Makes chunks of one input from bytes that arrive in order, straight in its pinned slots. What a
/// chunk leaves over, a halo, a broken item or the start of a record, it carries into the next.
class assembler {
public:
    assembler(const prepared_run& run, chunk_table& chunks, int tag)
        : run_(run), chunks_(chunks), index_(tag), item_(this->tag().item_bytes()),
          carry_(lead_bytes(), '\0') {}

    const tag_spec& tag() const noexcept { return run_.spec.tags[index_]; }
    byte_source& source() const noexcept { return *run_.bindings.tags[index_].in.source; }

    void open(int slot) {
        slot_ = run_.at(index_, part::host, slot);
        filled_ = carry_.size();
        std::memcpy(slot_, carry_.data(), filled_);
    }

    char* free_space() const noexcept { return slot_ + filled_; }
    std::size_t free_bytes() const { return tag().slot_bytes(run_.capacity()) - filled_; }
    void add(std::size_t bytes) noexcept { filled_ += bytes; }
    void end() noexcept { ended_ = true; }
    bool has_ended() const noexcept { return ended_; }

    /// The items of the open slot that a chunk could take: whole, with their halo, and up to a cut.
    std::size_t ready_items() const {
        const std::size_t items = std::min(available_items(), run_.capacity());
        if (!tag().cut || items == 0 || takes_the_rest(items)) return items;
        return cut_elements(tag(), slot_ + lead_bytes(), items);
    }

    /// Whether no item follows `items` more.
    bool takes_the_rest(std::size_t items) const noexcept {
        return ended_ && items == available_items();
    }

    /// Completes the open slot with `chunk.items` items.
    /// @throws error if the data ends in a broken item.
    void close(chunk_extent& chunk) {
        if (takes_the_rest(chunk.items)) note_broken_item(chunk);
        if (chunk.items == 0) return;
        if (chunk.offset == 0) pad(slot_, lead_bytes(), slot_ + lead_bytes());
        const std::size_t taken = std::min(chunk.items * item_, filled_ - lead_bytes());
        carry_.assign(slot_ + taken, filled_ - taken);
        const std::size_t wanted = lead_bytes() + (chunk.items + tag().halo_after) * item_;
        if (tag().halo_after != 0 && wanted > filled_)
            pad(slot_ + filled_, wanted - filled_, slot_ + filled_ - item_);
    }

private:
    std::size_t lead_bytes() const noexcept { return tag().halo_before * item_; }

    std::size_t available_items() const noexcept {
        const std::size_t bytes = filled_ - lead_bytes();
        if (ended_) return divide_up(bytes, item_);
        return bytes / item_ - std::min(bytes / item_, tag().halo_after);
    }

    void pad(char* to, std::size_t bytes, const char* nearest) const noexcept {
        if (tag().halo_edge == edge::zero) std::memset(to, 0, bytes);
        for (std::size_t at = 0; tag().halo_edge == edge::nearest && at < bytes; at += item_)
            std::memcpy(to + at, nearest, item_);
    }

    void note_broken_item(chunk_extent& chunk) {
        const std::size_t rest = (filled_ - lead_bytes()) % item_;
        if (rest == 0) return;
        if (!tag().partial_last || rest % tag().element_bytes != 0)
            refuse("run",
                   "the last item of '%s' is broken: it has %zu of %zu bytes; if that is meant, "
                   "add sluice::partial_last to its width",
                   tag().name.c_str(), rest, item_);
        chunks_.note_short_item(index_, item_ - rest);
        chunk.is_last = true;
    }

    const prepared_run& run_;
    chunk_table& chunks_;
    int index_;
    std::size_t item_;
    std::string carry_;
    char* slot_ = nullptr;
    std::size_t filled_ = 0;
    bool ended_ = false;
};

/// Reads all of a run's sources, a chunk at a time.
class source_reader {
public:
    source_reader(const prepared_run& run, chunk_table& chunks, const stop_flag& stop)
        : capacity_(run.capacity()), stop_(stop) {
        for (const int tag : run.spec.inputs)
            if (run.bindings.tags[tag].in.way == path::sequential)
                inputs_.push_back(std::make_unique<assembler>(run, chunks, tag));
    }

    /// Fills `chunk.slot` and sets `chunk.items`, which is 0 at the end.
    void read(chunk_extent& chunk) const {
        chunk.items = capacity_;
        for (const auto& input : inputs_) {
            fill(*input, chunk.slot);
            if (stop_.load()) chunk.items = 0;
            if (chunk.items != 0) chunk.items = std::min(chunk.items, items_of(*input, chunk));
        }
        if (stop_.load()) return;
        for (const auto& input : inputs_) {
            if (chunk.items == 0 && !input->takes_the_rest(0))
                refuse("run", "the source of '%s' goes on after %zu items, where another has ended",
                       input->tag().name.c_str(), chunk.offset);
            input->close(chunk);
        }
    }

private:
    void fill(assembler& input, int slot) const {
        input.open(slot);
        while (!input.has_ended() && input.free_bytes() != 0 && !stop_.load()) {
            const std::size_t bytes =
                input.source().read(input.free_space(), input.free_bytes(), stop_);
            if (bytes == 0) input.end();
            input.add(bytes);
        }
    }

    std::size_t items_of(assembler& input, const chunk_extent& chunk) const {
        const std::size_t items = input.ready_items();
        if (items != 0 || input.takes_the_rest(0)) return items;
        // One record fills the slot. That is no fault if the data ends with it.
        std::string next(input.tag().element_bytes, '\0');
        if (!input.has_ended() && input.source().read(next.data(), next.size(), stop_) == 0)
            input.end();
        if (input.ready_items() == 0) refuse_long_record(input.tag(), chunk.offset, capacity_);
        return input.ready_items();
    }

    std::size_t capacity_;
    const stop_flag& stop_;
    list<std::unique_ptr<assembler>> inputs_;
};

} // namespace SLUICE_NAMESPACE::detail
