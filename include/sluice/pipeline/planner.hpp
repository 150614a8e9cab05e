#pragma once

#include <sluice/pipeline/chunking.hpp>
#include <sluice/pipeline/route_cache.hpp>
#include <sluice/pipeline/run_state.hpp>
#include <sluice/support/cores.hpp>

namespace sluice::detail::inline SLUICE_ABI {

inline constexpr int most_streams = 1024;
inline constexpr int most_slots = 1024;
inline constexpr int most_threads = 1024;

/// Makes every choice that the options leave open, and readies streams and memory for it.
class planner {
public:
    explicit planner(run_state& run) noexcept : run_(run) {}

    const options& requested() const noexcept { return requested_; }

    /// @throws error if the options are bad, or the slots that they ask for do not fit.
    void configure(const options& wanted) {
        is_prepared_ = false;
        check_options(wanted);
        settle_devices(wanted);
        requested_ = wanted;
        if (cores_ == 0) survey_machine();
        run_.memory.reset(run_.print.devices.size(), wanted.debug.shake_seed != 0);
        run_.shape.assume_pinned(run_.print);
        deal_streams(routes_.find(run_.print, run_.shape, false));
        choose();
        // Slots that the user sized are made now, so that it is `build` that refuses them.
        if (wanted.chunk_items != 0 && !run_.print.runs_once) arrange();
    }

    /// Checks the bindings, and chooses and allocates for them. A run on the ranges of the last
    /// keeps all that: with cold caches it takes microseconds, which a short run would notice.
    void prepare(const run_arguments& given) {
        if (is_prepared_ && run_.shape.rebind(run_.print, given)) return;
        is_prepared_ = false;
        run_.shape.bind(run_.print, given);
        choose();
        arrange();
        is_prepared_ = true;
    }

    bool may_map() const noexcept {
        for (const step& each : run_.print.steps.schedule.steps)
            if (each.on_host) return false;
        for (const stage_spec& stage : run_.print.stages)
            if (!stage.touches_once || stage.replay) return false;
        return !run_.shape.overlaps;
    }

private:
    /// Chooses for the bindings in `run_.shape`.
    void choose() {
        const chunk_problem by_copies = measure(nullptr);
        const bool small = run_.shape.items <= most_bytes_mapped_by_default / by_copies.link_bytes;
        // Shaking cannot poison or guard the user's own memory.
        const bool by_default = small && requested_.debug.shake_seed == 0;
        const bool mapped =
            requested_.route == route::automatic ? by_default : requested_.route == route::mapped;
        const routed_plan& routed = routes_.find(run_.print, run_.shape, mapped && may_map());
        run_.routed = &routed;

        options& chosen = run_.chosen;
        chosen = requested_;
        chosen.route = routed.is_mapped ? route::mapped : route::copies;
        if (chosen.threads == 0) chosen.threads = cores_;
        chosen.depth = depth_for(routed);
        chunk_problem problem = measure(&routed);
        problem.memory_bytes = device_bytes_ / 8 / static_cast<std::size_t>(chosen.depth);
        if (chosen.chunk_items == 0) chosen.chunk_items = choose_chunk(problem);
        const bool exact =
            requested_.chunk_items != 0 || run_.print.runs_once || chosen.debug.shake_seed != 0;
        room_ = exact ? chosen.chunk_items : largest_chunk(problem);
        if (run_.shape.items == 0) room_ = 0; // Empty ranges do not say what memory is to come.
        if (run_.print.runs_once && requested_.depth == 0)
            chosen.depth = static_cast<int>(lesser(static_cast<std::size_t>(chosen.depth),
                                                   run_.shape.items / chosen.chunk_items + 1));
        chosen.streams = streams_;
    }

    void arrange() {
        run_.memory.arrange(run_.print, *run_.routed, run_.shape, run_.streams, run_.chosen.depth,
                            room_);
        if (run_.routed->is_mapped) run_.memory.map_pinned();
    }

    static void check_count(const char* name, int value, int most) {
        if (value < 0 || value > most)
            refuse("build", "%s is %d; give 1 to %d, or 0 to have it chosen", name, value, most);
    }

    static void check_options(const options& wanted) {
        check_count("streams", wanted.streams, most_streams);
        check_count("depth", wanted.depth, most_slots);
        check_count("threads", wanted.threads, most_threads);
        if (static_cast<std::ptrdiff_t>(wanted.chunk_items) < 0)
            refuse("build",
                   "chunk_items is negative, or overflows; give a count, or 0 to have it chosen");
    }

    void settle_devices(const options& wanted) {
        blueprint& print = run_.print;
        list<maybe_stream> lent = print.streams;
        for (const tag_spec& spec : print.tags)
            if (spec.stream.given()) lent.push_back(spec.stream);
        if (print.devices.empty())
            print.devices.push_back(lent.empty() ? current_device() : lent[0].device);
        for (const maybe_stream& each : lent)
            if (print.devices.size() > 1 || each.device != print.devices[0])
                refuse("build", "streams that you pass must all be of the pipeline's one device");
        if (!print.streams.empty() && wanted.streams != 0 && wanted.streams != print.streams.size())
            refuse("build", "streams is %d, but %d were passed; leave it at 0", wanted.streams,
                   print.streams.size());
        if (print.devices.size() == 1) return;

        if (print.pool != nullptr) refuse("build", "a memory pool serves one device, not several");
        if (wanted.depth != 0 && wanted.depth < print.devices.size())
            refuse("build", "depth is %d, but each of the %d devices needs a slot", wanted.depth,
                   print.devices.size());
        for (const tag_spec& spec : print.tags)
            if (spec.kind == tag_kind::state)
                refuse("build",
                       "the state '%s' cannot be handed between several devices; use one "
                       "device, or make it a partial",
                       spec.name().c_str());
    }

    void survey_machine() {
        device_bytes_ = SIZE_MAX;
        for (const int device : run_.print.devices) {
            const device_guard guard(device);
            std::size_t available = 0;
            std::size_t total = 0;
            require(api::device_memory(available, total), "reading the size of device memory");
            device_bytes_ = lesser(device_bytes_, total);
        }
        cores_ = usable_cores();
    }

    int depth_for(const routed_plan& routed) const noexcept {
        if (requested_.depth != 0) return requested_.depth;
        const int threads = requested_.threads != 0 ? requested_.threads : cores_;
        const int slots =
            greater(least_slots_, choose_depth(routed.steps.size(), routed.has_host_steps,
                                               routed.has_host_stages, threads));
        return round_up(slots, slot_multiple_) * run_.print.devices.size();
    }

    // Once, from the plan for pinned memory: a slot then has the same streams in every run.
    void deal_streams(const routed_plan& routed) {
        const blueprint& print = run_.print;
        list<lane_wish> wishes(routed.names.lanes.size());
        list<maybe_stream> fixed;
        for (const tag_spec& spec : print.tags) fixed.push_back(spec.stream);
        int lanes = 0;
        for (int i = 0; i < routed.steps.size(); ++i) {
            const step& each = routed.names.schedule.steps[i];
            const bool is_tag = each.lane < print.tags.size();
            if (each.on_host || (is_tag && fixed[each.lane].given())) continue;
            lane_wish& wish = wishes[each.lane];
            if (!wish.wants_stream) ++lanes;
            wish.wants_stream = true;
            if (is_tag && wish.priority == 0) wish.priority = print.tags[each.lane].priority;
            if (routed.steps[i].what != operation::kernel) continue;
            wish.computes = true;
            const int level =
                print.stages[print.steps.origins[routed.steps[i].subject].subject].priority;
            if (level != 0) wish.priority = level;
        }

        int fixed_count = 0;
        for (const maybe_stream& each : fixed) fixed_count += each.given() ? 1 : 0;
        int wanted = print.streams.empty() ? requested_.streams : print.streams.size();
        if (wanted != 0 && print.streams.empty()) wanted = greater(1, wanted - fixed_count);
        least_slots_ = divide_up(wanted, greater(1, lanes));
        slot_multiple_ = wanted != 0 && wanted < lanes ? wanted : 1;
        run_.streams.assign(stream_deal(wishes, wanted, depth_for(routed) / print.devices.size()),
                            print.devices, print.streams, fixed);
        streams_ = fixed_count + (lanes == 0 && fixed_count != 0 ? 0 : run_.streams.per_device());
    }

    chunk_problem measure(const routed_plan* routed) const noexcept {
        chunk_problem problem{run_.shape.items};
        std::size_t in = 0;
        std::size_t out = 0;
        for (int tag = 0; tag < run_.print.tags.size(); ++tag) {
            const tag_spec& spec = run_.print.tags[tag];
            if (!spec.is_chunked()) continue;
            const std::size_t bytes = spec.most_appended != 0 ? 0 : spec.item_bytes();
            if (spec.copied_in) in += bytes;
            if (spec.copied_out) out += bytes;
            if (routed != nullptr && (routed->used[buffer_of(tag, part::device)] ||
                                      routed->used[buffer_of(tag, part::host)]))
                problem.slot_bytes += greater<std::size_t>(1, bytes);
            problem.halo_items = greater(problem.halo_items, spec.halo_before + spec.halo_after);
            problem.has_cut = problem.has_cut || spec.cut;
        }
        problem.link_bytes = greater<std::size_t>(1, greater(in, out));
        problem.through_host =
            routed != nullptr && (routed->has_staging() || routed->has_host_stages ||
                                  routed->read_step != none || routed->callbacks != 0);
        return problem;
    }

    run_state& run_;
    route_cache routes_;
    options requested_;
    std::size_t device_bytes_ = 0;
    std::size_t room_ = 0; ///< The items that slots are laid out for.
    int cores_ = 0;
    int streams_ = 0;
    int least_slots_ = 1;
    int slot_multiple_ = 1;
    bool is_prepared_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
