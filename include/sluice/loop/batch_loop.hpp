#pragma once

#include <sluice/loop/detail/batch_core.hpp>
#include <sluice/resource/span.hpp>

namespace SLUICE_NAMESPACE {

/// A run-ahead loop over a batch of requests that come and go. Each has a row, and gets one token
/// a step. A prefill step feeds one request's prompt; a decode step feeds each row its last token.
///
/// It takes its streams and memory at the first `run`, from the device that is current then.
/// Use it from one thread at a time: between runs, or from its callbacks.
template <detail::element Token, detail::element Input = std::byte,
          detail::element Mask = std::byte>
class batch_loop {
public:
    struct sizes {
        int rows = 0;          ///< Requests that run at once.
        int positions = 0;     ///< The longest prompt and answer together.
        std::size_t input = 0; ///< Elements uploaded for each entry.
        std::size_t mask = 0;  ///< Elements uploaded for each row of a split step.
    };

    /// What the device's work may use. A kernel can take it by value.
    struct step {
        stream_ref stream;
        int slot = 0;
        bool prefill = false;
        device_span<const batch_entry> entries{}; ///< One for each token that is fed in.
        device_span<const batch_entry> sampled{}; ///< The last of those, which each yield a token.
        device_span<const Input> input{};         ///< For each of `entries`.
        device_span<const Mask> mask{};           ///< For each of `sampled`. Empty in `compute`.
        device_span<const Token> prompt{};        ///< For each of `entries`, in a prefill.
        device_span<Token> feedback{};            ///< Each row's last token.
        device_span<Token> output{};              ///< For each of `sampled`.

        /// In device code: the token that `entries[i]` feeds in.
        SLUICE_HOST_DEVICE Token token(std::size_t i) const {
            return prefill ? prompt[i] : feedback[entries[i].row];
        }

        /// In device code: gives the token of `sampled[i]` to the host and to the next step.
        SLUICE_HOST_DEVICE void emit(std::size_t i, const Token& chosen) const {
            output[i] = chosen;
            feedback[sampled[i].row] = chosen;
        }
    };

    /// All are called on the thread that calls `run`. Only `compute` and `commit` are required.
    struct callbacks {
        /// Before each step: submit, cancel or preempt here. It returns whether more requests may
        /// come. Its argument says that there is nothing to do, so that it may block.
        detail::user_callback<bool(bool)> poll{};
        /// Makes room in the row for every position up to the entry's, before a step uses it. It
        /// returns false, having taken nothing, if there is none.
        detail::user_callback<bool(const batch_entry&)> reserve{};
        /// Fills one entry's input.
        detail::user_callback<void(const batch_entry&, pinned_span<Input>)> prepare{};
        /// Enqueues the step, or its first part.
        detail::user_callback<void(const step&)> compute{};
        /// Fills one row's mask, when every earlier step is committed. A zombie's is zero bytes.
        detail::user_callback<void(const batch_entry&, pinned_span<Mask>)> mask{};
        /// Enqueues the second part.
        detail::user_callback<void(const step&)> sample{};
        /// Takes a request's next token, and returns whether it is to go on.
        detail::user_callback<bool(const batch_entry&, const Token&)> commit{};
        /// Once for each request, as soon as it is over. A step may still use its row.
        detail::user_callback<void(std::size_t, request_end)> finish{};
        /// Once for each time that a request took a row, when no step uses that row any more. The
        /// entry has the last position that was reserved.
        detail::user_callback<void(const batch_entry&)> release{};
    };

    /// @throws error if the sizes, callbacks or options make no loop.
    batch_loop(const sizes& counts, callbacks calls, const loop_options& given = {}) {
        detail::require_loop_callbacks(counts, calls, "batch_loop");
        core_ =
            std::make_unique<core>(counts, calls, detail::choose_loop_options(given, "batch_loop"));
    }

    /// Queues a request, with a copy of its prompt. Requests are numbered from 0.
    /// @throws error if the prompt is empty, or it and `max_tokens` do not fit in a row.
    std::size_t submit(std::span<const Token> prompt, int max_tokens) {
        return self().submit(prompt.data(), prompt.size(), max_tokens);
    }

    /// The request gets no more tokens. False if it is over already.
    bool cancel(std::size_t request) { return self().cancel(request); }

    /// The request gives up its row, and any token in flight. False if it is over or preempted.
    bool preempt(std::size_t request) { return self().hold_back(request, true); }

    /// Queues a preempted request again, to be prefilled with its prompt and committed tokens.
    /// False if it is over, or was not preempted.
    bool resume(std::size_t request) { return self().hold_back(request, false); }

    /// Runs until no request runs or waits, and `poll` expects none.
    /// @throws error, with nothing running and every row released. Unfinished requests go on in
    /// the next run. Its `completed_items` is the number of steps committed.
    loop_report run(detail::tracing trace = {}) { return self().run(trace); }

    /// The options, with what was left open chosen.
    loop_options options() const { return self().driver().chosen(); }

    /// The steps and their waits. It needs no GPU.
    plan_description describe() const { return self().driver().describe(); }

private:
    class core;

    core& self() const { return *detail::unless_moved(core_, "batch_loop"); }

    std::unique_ptr<core> core_;
};

template <detail::element Token, detail::element Input, detail::element Mask>
class batch_loop<Token, Input, Mask>::core final : public detail::batch_core {
public:
    core(const sizes& counts, callbacks& calls, const loop_options& chosen)
        : batch_core(detail::loop_schedule_for<batch_loop>(true, counts.mask != 0),
                     {counts.rows, counts.positions, sizeof(Token),
                      detail::byte_size(counts.input, sizeof(Input), "batch_loop"),
                      detail::byte_size(counts.mask, sizeof(Mask), "batch_loop")},
                     chosen,
                     {std::move(calls.reserve), std::move(calls.release), std::move(calls.finish)}),
          counts_(counts), calls_(std::move(calls)) {}

private:
    bool poll(bool idle) override { return calls_.poll && calls_.poll(idle); }

    void fill_input(const batch_entry& entry, char* input) override {
        calls_.prepare(entry, detail::span_at<pinned_span<Input>>(input, counts_.input));
    }

    void fill_mask(const batch_entry& entry, char* mask) override {
        calls_.mask(entry, detail::span_at<pinned_span<Mask>>(mask, counts_.mask));
    }

    bool deliver(const batch_entry& entry, const char* token) override {
        return calls_.commit(entry, *reinterpret_cast<const Token*>(token));
    }

    void enqueue(const detail::loop_ring& ring, const detail::loop_pass& pass,
                 detail::loop_action part) override {
        namespace buffers = detail::loop_buffer;
        using detail::span_at;
        const bool second = part == detail::loop_action::sample;
        const detail::batch_lineup& lineup = lineup_of(pass);
        const detail::batch_packing packing = packing_of(lineup);
        const std::size_t count = packing.entries;
        const auto rows = static_cast<std::size_t>(lineup.rows.size());
        char* const input = ring.at(pass.slot, buffers::input);
        const auto entries = span_at<device_span<batch_entry>>(input, count);
        (second ? calls_.sample : calls_.compute)(step{
            ring.compute(), pass.slot, lineup.prefill, entries, entries.subspan(count - rows, rows),
            span_at<device_span<Input>>(input + packing.input_offset, count * counts_.input),
            span_at<device_span<Mask>>(ring.at(pass.slot, buffers::mask),
                                       second ? rows * counts_.mask : 0),
            span_at<device_span<Token>>(input + packing.prompt_offset, lineup.prefill ? count : 0),
            span_at<device_span<Token>>(ring.feedback_after(0),
                                        static_cast<std::size_t>(counts_.rows)),
            span_at<device_span<Token>>(ring.at(pass.slot, buffers::output), rows)});
    }

    sizes counts_;
    callbacks calls_;
};

} // namespace SLUICE_NAMESPACE
