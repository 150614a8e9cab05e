#pragma once

#include <sluice/dag/detail/driver.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Times each piece of a layout on the device.
class piece_stopwatch final : recorder {
public:
    explicit piece_stopwatch(const task_layout& layout)
        : layout_(layout), laps_(layout.pieces.size()) {
        const int device = current_device();
        for (lap& each : laps_) each = {make_event(device, true), make_event(device, true)};
    }

    /// Runs the layout's driver once, and returns each piece's seconds.
    list<double> time(task_driver& driver) {
        driver.run(this);
        list<double> seconds;
        for (const lap& each : laps_) {
            float ms = 0;
            require(api::elapsed_ms(ms, each.start.get(), each.end.get()), "timing a task");
            seconds.push_back(std::max(shortest_seconds, 1e-3 * static_cast<double>(ms)));
        }
        return seconds;
    }

private:
    static constexpr double shortest_seconds = 1e-7; // A load of 0 would mean an unknown one.

    struct lap {
        owned_event start;
        owned_event end;
    };

    // The host gets a head start, or the time that it takes to launch a kernel would count as the
    // kernel's, and a group's members would not run together.
    void begin_run(const named_plan&, const stream_list& streams, int) override {
        require(api::launch_host(*streams[0], &hold_back, this), "delaying a profiled run");
    }
    static void hold_back(void* self) {
        sleep_for(std::min(20e-3, 25e-6 * static_cast<piece_stopwatch*>(self)->laps_.size()));
    }

    void begin_device_step(const step_instance& what, stream_ref on) override {
        require(api::record_event(lap_of(what).start.get(), on), "timing a task");
    }
    void end_device_step(const step_instance& what, stream_ref on) override {
        require(api::record_event(lap_of(what).end.get(), on), "timing a task");
    }
    void host_step(const step_instance&, const host_interval&) override {}
    void end_run() noexcept override {}

    const lap& lap_of(const step_instance& what) const {
        return laps_[layout_.piece_of[what.step]];
    }

    const task_layout& layout_;
    list<lap> laps_;
};

} // namespace SLUICE_NAMESPACE::detail
