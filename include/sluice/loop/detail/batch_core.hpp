#pragma once

#include <sluice/loop/detail/batch_scheduler.hpp>
#include <sluice/loop/detail/driver.hpp>

namespace SLUICE_NAMESPACE::detail {

/// A batch loop's sizes, with its types reduced to their bytes.
struct batch_shape {
    int rows = 0;
    int positions = 0;
    std::size_t token_bytes = 0;
    std::size_t input_bytes = 0; ///< Of one entry.
    std::size_t mask_bytes = 0;  ///< Of one row.
};

/// Where the parts of a step's input lie. They are packed behind the entries to go in one copy.
struct batch_packing {
    std::size_t entries = 0;
    std::size_t input_offset = 0;
    std::size_t prompt_offset = 0;
    std::size_t bytes = 0;

    batch_packing(const batch_shape& shape, int count, bool prefill)
        : entries(static_cast<std::size_t>(count)),
          input_offset(round_up<std::size_t>(entries * sizeof(batch_entry), 256)),
          prompt_offset(round_up<std::size_t>(
              input_offset + byte_size(entries, shape.input_bytes, "batch_loop"), 256)),
          bytes(prompt_offset + (prefill ? entries * shape.token_bytes : 0)) {}
};

/// Runs a batch_scheduler's steps through a loop driver. Its typed front supplies the pure
/// virtuals.
class batch_core : public loop_client {
public:
    std::size_t submit(const void* prompt, std::size_t length, int max_tokens) {
        constexpr const char* operation = "batch_loop::submit";
        if (length == 0) refuse(operation, "the prompt is empty; give at least one token");
        if (max_tokens < 1) refuse(operation, "max_tokens is %d; ask for at least 1", max_tokens);
        if (length + static_cast<std::size_t>(max_tokens) >
            static_cast<std::size_t>(shape_.positions))
            refuse(operation,
                   "a prompt of %zu tokens and %d more exceed the %d positions of a row; ask for "
                   "fewer, or build the loop with more",
                   length, max_tokens, shape_.positions);
        batch_request request{.final_length = static_cast<int>(length) + max_tokens};
        request.append(prompt, static_cast<int>(length), static_cast<int>(shape_.token_bytes));
        return scheduler_.requests().add(std::move(request));
    }

    bool cancel(std::size_t id) {
        batch_request* const request = scheduler_.requests().find(id);
        if (request != nullptr) scheduler_.end(*request, request_end::cancelled);
        return request != nullptr;
    }

    bool hold_back(std::size_t id, bool held) noexcept {
        batch_request* const request = scheduler_.requests().find(id);
        if (request == nullptr || request->held_back == held) return false;
        request->held_back = held;
        scheduler_.unseat(*request);
        return true;
    }

    loop_report run(tracing trace) {
        const run_gate::pass held = driver_.enter("batch_loop::run");
        return driver_.run(*this, trace);
    }

    const loop_driver& driver() const noexcept { return driver_; }

protected:
    batch_core(loop_schedule schedule, const batch_shape& shape, const loop_options& chosen,
               batch_scheduler::callbacks calls)
        : shape_(checked(shape)), scheduler_(shape.rows, std::move(calls)), lineups_(chosen.depth),
          driver_(std::move(schedule), layout_for(shape), chosen) {}
    ~batch_core() = default;

    virtual bool poll(bool idle) = 0;
    virtual void fill_input(const batch_entry& entry, char* input) = 0;
    virtual void fill_mask(const batch_entry& entry, char* mask) = 0;
    virtual bool deliver(const batch_entry& entry, const char* token) = 0;

    const batch_lineup& lineup_of(const loop_pass& pass) const { return lineups_[pass.slot]; }

    batch_packing packing_of(const batch_lineup& lineup) const {
        return {shape_, lineup.prefill ? lineup.rows[0].position + 1 : lineup.rows.size(),
                lineup.prefill};
    }

private:
    static batch_shape checked(const batch_shape& shape) {
        constexpr int most_rows = 1 << 20;
        if (shape.rows < 1 || shape.rows > most_rows)
            refuse("batch_loop", "rows is %d; give 1 to %d", shape.rows, most_rows);
        const int most_positions = INT_MAX / 2 / static_cast<int>(shape.token_bytes);
        if (shape.positions < 2 || shape.positions > most_positions)
            refuse("batch_loop", "positions is %d; give 2 to %d, for a prompt and its answer",
                   shape.positions, most_positions);
        return shape;
    }

    static loop_layout layout_for(const batch_shape& shape) {
        const auto rows = static_cast<std::size_t>(shape.rows);
        return {{batch_packing(shape, std::max(shape.rows, shape.positions), true).bytes,
                 byte_size(rows, shape.mask_bytes, "batch_loop"), rows * shape.token_bytes},
                rows * shape.token_bytes};
    }

    bool line_up(batch_lineup& next) {
        for (;;) {
            scheduler_.settle();
            const bool more_may_come = poll(scheduler_.idle());
            if (scheduler_.line_up(next)) return true;
            if (scheduler_.any_in_flight() || (!more_may_come && scheduler_.idle())) return false;
        }
    }

    bool prepare(const loop_ring& ring, loop_pass& pass) final {
        batch_lineup& next = lineups_[pass.slot];
        if (!line_up(next)) return false;
        const batch_packing packing = packing_of(next);
        const auto rows = static_cast<std::size_t>(next.rows.size());
        pass.used = {packing.bytes, rows * shape_.mask_bytes, rows * shape_.token_bytes};
        // Prompts seldom have the same length, so a graph of one would seldom be used again.
        pass.variant = next.prefill ? none : next.rows.size();

        char* const staged = ring.at(pass.slot, loop_buffer::pinned_input);
        if (next.prefill)
            std::memcpy(staged + packing.prompt_offset,
                        scheduler_.holder_of(next.rows[0].row)->tokens.begin(),
                        packing.entries * shape_.token_bytes);
        for (std::size_t i = 0; i < packing.entries; ++i) {
            batch_entry entry = next.rows[next.prefill ? 0 : static_cast<int>(i)];
            if (next.prefill) entry.position = static_cast<int>(i);
            std::memcpy(staged + i * sizeof entry, &entry, sizeof entry);
            if (shape_.input_bytes != 0)
                fill_input(entry, staged + packing.input_offset + i * shape_.input_bytes);
        }
        return true;
    }

    void mask(const loop_ring& ring, const loop_pass& pass) final {
        char* staged = ring.at(pass.slot, loop_buffer::pinned_mask);
        for (const batch_entry& entry : lineup_of(pass).rows) {
            if (scheduler_.holder_of(entry.row) != nullptr)
                fill_mask(entry, staged);
            else
                std::memset(staged, 0, shape_.mask_bytes);
            staged += shape_.mask_bytes;
        }
    }

    bool commit(const loop_ring& ring, const loop_pass& pass, loop_report& report) final {
        const char* token = ring.at(pass.slot, loop_buffer::pinned_output);
        for (const batch_entry& entry : lineup_of(pass).rows) {
            batch_request* const request = scheduler_.holder_of(entry.row);
            ++(request != nullptr ? report.results : report.zombies);
            if (request != nullptr) accept(*request, entry, token);
            token += shape_.token_bytes;
        }
        scheduler_.retire(lineup_of(pass));
        return true;
    }

    // A token whose commit throws is not kept, so the next run offers it again.
    void accept(batch_request& request, const batch_entry& entry, const char* token) {
        const bool goes_on = deliver(entry, token);
        request.append(token, 1, static_cast<int>(shape_.token_bytes));
        if (!goes_on)
            scheduler_.end(request, request_end::stopped);
        else if (request.length == request.final_length)
            scheduler_.end(request, request_end::length);
    }

    void abandon_run() noexcept final { scheduler_.vacate(); }

    batch_shape shape_;
    batch_scheduler scheduler_;
    list<batch_lineup> lineups_; ///< By slot.
    loop_driver driver_;
};

} // namespace SLUICE_NAMESPACE::detail
