#pragma once

#include <sluice/detail/support/clock.hpp>
#include <sluice/resource/stream.hpp>
#include <sluice/trace/detail/record_ring.hpp>

#include <cmath>

namespace SLUICE_NAMESPACE::detail {

/// Times one device's steps with events, and puts them on the host's clock by way of an anchor: an
/// event whose host time is known. Reading an event costs more than recording it, so that is put
/// off until the trace is read or the events are needed again.
class device_timer {
public:
    static constexpr std::size_t most_unread = 8192;

    /// With the device current.
    explicit device_timer(traces::record_ring& records) : records_(records) {}

    int device() const noexcept { return idle_.device(); }

    /// Drops the anchor and what is unread, but keeps their events for the next run.
    void reset() noexcept {
        oldest_ = next_ = 0;
        anchor_renewed_ = 0;
    }

    bool is_calibrated() const noexcept { return anchor_renewed_ != 0; }

    /// Sets the anchor, and returns by how much its time may be off.
    double calibrate() {
        double error = HUGE_VAL;
        for (int tries = 0; tries < 5 && error > 15e-6; ++tries) {
            stamp& probe = next_stamp();
            const double before = now();
            record(probe.end, idle_);
            event_ref(probe.end.get()).sync();
            anchor_renewed_ = now();
            if (const double half = (anchor_renewed_ - before) / 2; half < error) {
                error = half;
                move_anchor(probe, before + half);
            }
        }
        return error;
    }

    void begin_step(stream_ref on) {
        if (now() - anchor_renewed_ > anchor_lifetime) renew_anchor();
        record(next_stamp().begin, on);
    }

    /// `number` is the step's in the ring of records.
    void end_step(stream_ref on, std::size_t number) {
        stamp& current = stamps_[next_ % most_unread];
        record(current.end, on);
        current.number = number;
        current.is_anchor = false;
        ++next_;
    }

    /// Steps whose events a fault has made unreadable keep no time.
    void read_all() noexcept {
        const api::cleanup_scope cleanup;
        while (oldest_ != next_) read_oldest();
    }

private:
    // Events give a float of milliseconds, and the two clocks drift by microseconds a second.
    static constexpr double anchor_lifetime = 0.25;

    struct stamp {
        owned_event begin;
        owned_event end;
        std::size_t number = 0;
        bool is_anchor = false;
        double earliest = 0; ///< What the host saw of an anchor's time.
        double latest = 0;
    };

    void record(owned_event& point, stream_ref on) const {
        if (point.get() == nullptr) point = make_event(device(), true);
        require(api::record_event(point.get(), on), "timing a step");
    }

    stamp& next_stamp() {
        if (next_ - oldest_ == most_unread) require(read_oldest(), "timing a step");
        if (next_ == stamps_.size() && next_ < most_unread) stamps_.emplace_back();
        return stamps_[next_ % most_unread];
    }

    void move_anchor(stamp& to, double time) noexcept {
        std::swap(anchor_, to.end);
        anchor_time_ = time;
    }

    // It does not wait for long: the idle stream may share a hardware queue with a busy one.
    void renew_anchor() {
        stamp& probe = next_stamp();
        probe.is_anchor = true;
        probe.earliest = anchor_renewed_ = now();
        record(probe.end, idle_);
        bool passed = false;
        while (!passed && now() - probe.earliest < 50e-6)
            passed = event_ref(probe.end.get()).ready();
        probe.latest = passed ? now() : HUGE_VAL;
        ++next_;
    }

    status time_of(const owned_event& point, double& time) const noexcept {
        float ms = 0;
        const status result = api::elapsed_ms(ms, anchor_.get(), point.get());
        time = anchor_time_ + 1e-3 * static_cast<double>(ms);
        return result;
    }

    status read_oldest() noexcept {
        stamp& oldest = stamps_[oldest_++ % most_unread];
        traces::record* const step = oldest.is_anchor ? nullptr : records_.find(oldest.number);
        if (step == nullptr && !oldest.is_anchor) return status_code::success;

        double start = 0;
        double end = 0;
        if (const status failed = api::sync_event(oldest.end.get())) return failed;
        if (const status failed = time_of(oldest.end, end)) return failed;
        if (step == nullptr) {
            // Corrected only as far as drift is proved, so that the timeline does not jump.
            move_anchor(oldest, std::clamp(end, oldest.earliest, oldest.latest));
            return status_code::success;
        }
        if (const status failed = time_of(oldest.begin, start)) return failed;
        step->start = start;
        step->end = std::max(start, end);
        step->busy = step->end - start;
        return status_code::success;
    }

    traces::record_ring& records_;
    stream idle_;
    owned_event anchor_;
    double anchor_time_ = 0;
    double anchor_renewed_ = 0;
    std::vector<stamp> stamps_;
    std::size_t oldest_ = 0;
    std::size_t next_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
