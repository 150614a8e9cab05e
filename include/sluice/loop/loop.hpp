#pragma once

#include <sluice/engine/user_callback.hpp>
#include <sluice/loop/detail/driver.hpp>
#include <sluice/resource/detail/range.hpp>

namespace SLUICE_NAMESPACE {

/// Repeats a step that needs the one before, until the host says stop. The next step is launched
/// before the host reads this one, so the GPU does not wait for the host.
///
/// It takes its streams and memory at the first `run`, from the device that is current then.
template <detail::element Feedback, detail::element Output, detail::element Input = std::byte,
          detail::element Mask = std::byte>
class loop {
public:
    /// In elements.
    struct sizes {
        std::size_t feedback = 0; ///< Handed from step to step on the device.
        std::size_t output = 0;   ///< Read back after each step.
        std::size_t input = 0;    ///< Uploaded before each step.
        std::size_t mask = 0;     ///< Uploaded between the two parts of a split step.
    };

    /// What the device's work may use. A kernel can take it by value. It has no step number,
    /// which a graph would freeze: upload what changes.
    struct step {
        stream_ref stream;
        int slot = 0;
        device_span<const Feedback> previous{};
        device_span<Feedback> next{}; ///< Write all of it, and all of `output`.
        device_span<Output> output{};
        device_span<const Input> input{};
        device_span<const Mask> mask{}; ///< Empty in `compute`.
    };

    /// All are called on the thread that calls `run`. The host's get the step's number.
    struct callbacks {
        /// Fills the input, perhaps before the last `depth - 1` steps are committed.
        detail::user_callback<void(std::size_t, pinned_span<Input>)> prepare{};
        /// Enqueues the step, or its first part.
        detail::user_callback<void(const step&)> compute{};
        /// Fills the mask, when every earlier step is committed.
        detail::user_callback<void(std::size_t, pinned_span<Mask>)> mask{};
        /// Enqueues the second part.
        detail::user_callback<void(const step&)> sample{};
        /// Reads the output, in step order, and returns whether to go on.
        detail::user_callback<bool(std::size_t, pinned_span<const Output>)> commit{};
    };

    /// @throws error if the sizes, callbacks or options make no loop.
    loop(const sizes& counts, callbacks calls, const loop_options& given = {}) {
        detail::require_loop_callbacks(counts, calls, "loop");
        if (counts.output == 0)
            detail::refuse("loop", "the output size is 0; commit needs at least one element");
        core_ = std::make_unique<core>(counts, std::move(calls),
                                       detail::choose_loop_options(given, "loop"));
    }

    /// Starts from `feedback`, which is in any memory, and leaves in it what the last committed
    /// step wrote. No more than `max_steps` are launched.
    /// @throws error, with nothing running and `feedback` as it was. Its `completed_items` is the
    /// number of steps committed.
    template <detail::writable_range Range>
        requires std::is_same_v<detail::value_of<Range>, Feedback>
    loop_report run(Range&& feedback, std::size_t max_steps, detail::tracing trace = {}) {
        return self().run(detail::data_of(feedback), std::size(feedback), max_steps, trace);
    }

    /// Runs until `commit` says stop.
    template <detail::writable_range Range>
        requires std::is_same_v<detail::value_of<Range>, Feedback>
    loop_report run(Range&& feedback, detail::tracing trace = {}) {
        return run(feedback, SIZE_MAX, trace);
    }

    /// The options, with what was left open chosen.
    loop_options options() const { return self().driver().chosen(); }

    /// The steps and their waits. It needs no GPU.
    plan_description describe() const { return self().driver().describe(); }

private:
    class core;

    core& self() const { return *detail::unless_moved(core_, "loop"); }

    std::unique_ptr<core> core_;
};

template <detail::element Feedback, detail::element Output, detail::element Input,
          detail::element Mask>
class loop<Feedback, Output, Input, Mask>::core final : detail::loop_client {
public:
    core(const sizes& counts, callbacks calls, const loop_options& chosen)
        : counts_(counts), calls_(std::move(calls)),
          // A step in flight must not overwrite a result that may turn out to be the last, nor
          // the copy that it reads.
          layout_{{detail::byte_size(counts.input, sizeof(Input), "loop"),
                   detail::byte_size(counts.mask, sizeof(Mask), "loop"),
                   detail::byte_size(counts.output, sizeof(Output), "loop")},
                  detail::byte_size(counts.feedback, sizeof(Feedback), "loop"),
                  std::max(chosen.depth, 2)},
          driver_(detail::loop_schedule_for<loop>(counts.input != 0, counts.mask != 0), layout_,
                  chosen) {}

    loop_report run(Feedback* feedback, std::size_t count, std::size_t max_steps,
                    detail::tracing trace) {
        if (count != counts_.feedback)
            detail::refuse("loop::run",
                           "the feedback has %zu elements and the loop was built for %zu; pass a "
                           "range of that length",
                           count, counts_.feedback);
        const auto held = driver_.enter("loop::run");
        bound_ = feedback;
        max_steps_ = max_steps;
        return driver_.run(*this, trace);
    }

    const detail::loop_driver& driver() const noexcept { return driver_; }

private:
    using ring = detail::loop_ring;

    void begin_run(const ring& slots) override {
        detail::copy_bytes(slots.compute(), slots.feedback_after(0), bound_,
                           layout_.feedback_bytes);
    }

    bool prepare(const ring& slots, detail::loop_pass& pass) override {
        if (pass.index == max_steps_) return false;
        pass.used = layout_.slot;
        // The blocking loop's one slot meets both copies of the feedback.
        pass.variant = driver_.chosen().depth == 1 ? static_cast<int>(pass.index % 2) : 0;
        if (calls_.prepare)
            calls_.prepare(pass.index, detail::span_at<pinned_span<Input>>(
                                           slots.at(pass.slot, detail::loop_buffer::pinned_input),
                                           counts_.input));
        return true;
    }

    void enqueue(const ring& slots, const detail::loop_pass& pass,
                 detail::loop_action part) override {
        namespace buffers = detail::loop_buffer;
        using detail::span_at;
        const bool second = part == detail::loop_action::sample;
        (second ? calls_.sample : calls_.compute)(step{
            slots.compute(), pass.slot,
            span_at<device_span<Feedback>>(slots.feedback_after(pass.index), counts_.feedback),
            span_at<device_span<Feedback>>(slots.feedback_after(pass.index + 1), counts_.feedback),
            span_at<device_span<Output>>(slots.at(pass.slot, buffers::output), counts_.output),
            span_at<device_span<Input>>(slots.at(pass.slot, buffers::input), counts_.input),
            span_at<device_span<Mask>>(slots.at(pass.slot, buffers::mask),
                                       second ? counts_.mask : 0)});
    }

    void mask(const ring& slots, const detail::loop_pass& pass) override {
        char* const staged = slots.at(pass.slot, detail::loop_buffer::pinned_mask);
        calls_.mask(pass.index, detail::span_at<pinned_span<Mask>>(staged, counts_.mask));
    }

    bool commit(const ring& slots, const detail::loop_pass& pass, loop_report& report) override {
        char* const staged = slots.at(pass.slot, detail::loop_buffer::pinned_output);
        ++report.results;
        return calls_.commit(pass.index,
                             detail::span_at<pinned_span<Output>>(staged, counts_.output));
    }

    void end_run(const ring& slots, const loop_report& report) override {
        detail::copy_bytes(slots.compute(), bound_, slots.feedback_after(report.steps),
                           layout_.feedback_bytes);
    }

    sizes counts_;
    callbacks calls_;
    detail::loop_layout layout_;
    Feedback* bound_ = nullptr;
    std::size_t max_steps_ = 0;
    detail::loop_driver driver_;
};

} // namespace SLUICE_NAMESPACE
