#pragma once

#include <sluice/detail/backend/host/runtime.hpp>

#include <stdexcept>

namespace SLUICE_NAMESPACE {

/// How the host back end behaves during a `simulation`. More fields may be appended.
struct simulation_options {
    std::uint32_t delay_seed = 0; ///< Other than 0, it delays each stream at its own pace.
    int devices = 1;              ///< How many devices there seem to be.
    std::size_t device_bytes = 0; ///< Of all devices together; 0 is the host's memory.
    /// As under WSL2, kernels cannot use the host's address of registered memory.
    bool minimal_devices = false;
};

/// What the host back end has done since a simulation began.
struct simulation_counts {
    std::int64_t calls = 0;        ///< Back-end calls that could fail.
    std::int64_t allocations = 0;  ///< Device and pinned allocations, and registrations.
    std::int64_t streams = 0;      ///< Streams made.
    std::int64_t events = 0;       ///< Events made.
    std::int64_t graphs = 0;       ///< Graphs made.
    std::int64_t live_objects = 0; ///< Made and not yet destroyed, of all kinds.
    std::int64_t device_bytes = 0; ///< Allocated and not yet freed.
    std::int64_t pinned_bytes = 0; ///< Pinned or registered, and not yet released.
    std::int64_t contexts = 0; ///< Those that calls have needed, such as one for each device used.
};

/// Sets how the host back end behaves for as long as it lives. One at a time in a process.
class simulation {
public:
    /// Applies `options`. Make it while no other thread uses sluice.
    /// @throws std::logic_error if another lives, or `devices` is not positive.
    explicit simulation(const simulation_options& options = {}) {
        if (options.devices < 1)
            throw std::invalid_argument("sluice: a simulation needs at least one device");
        if (state().simulating.exchange(true, std::memory_order_relaxed))
            throw std::logic_error("sluice: another simulation is alive; end it first");
        auto& contexts = state().primary_contexts;
        while (std::ssize(contexts) < options.devices) {
            const int device = static_cast<int>(contexts.size());
            contexts.emplace_back().device = device;
        }
        for (detail::emulated::context& each : contexts) each.is_started.set(0);
        state().minimal_devices.set(options.minimal_devices ? 1 : 0);
        state().devices.set(options.devices);
        state().delay_seed.set(options.delay_seed);
        state().streams_at_seeding.set(state().streams.get());
        if (options.device_bytes != 0)
            state().device_capacity.set(static_cast<std::int64_t>(options.device_bytes));
        start_ = counts();
    }
    /// There is only one.
    simulation(const simulation&) = delete;
    /// There is only one.
    simulation& operator=(const simulation&) = delete;

    /// Also clears a kernel fault, which on a GPU takes a new process.
    ~simulation() {
        state().restore_defaults();
        state().simulating.store(false, std::memory_order_relaxed);
        detail::emulated::this_thread.device = 0;
        detail::emulated::this_thread.current = nullptr;
    }

    /// Makes the n-th back-end call from now fail, counting from 1; 0 withdraws that. Calls that
    /// release something are not counted and do not fail.
    void fail_call(std::int64_t n) const noexcept {
        state().failing_call.set(n > 0 ? state().calls.get() + n : 0);
    }

    /// What has happened since this simulation began. Any thread may ask.
    simulation_counts counts() const noexcept {
        return {state().calls.get() - start_.calls,
                state().allocations.get() - start_.allocations,
                state().streams.get() - start_.streams,
                state().events.get() - start_.events,
                state().graphs.get() - start_.graphs,
                state().live_objects.get() - start_.live_objects,
                state().device_bytes.get() - start_.device_bytes,
                state().pinned_bytes.get() - start_.pinned_bytes,
                state().started_contexts.get() - start_.contexts};
    }

private:
    static detail::emulated::runtime_state& state() { return detail::emulated::runtime(); }

    simulation_counts start_;
};

} // namespace SLUICE_NAMESPACE
