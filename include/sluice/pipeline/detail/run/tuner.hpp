#pragma once

#include <sluice/detail/support/paired_comparison.hpp>
#include <sluice/pipeline/detail/run/blocking_run.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Times a pipeline on the user's own bindings, changing one option at a time.
class tuner {
public:
    tuner(core& pipeline, run_arguments given) : core_(pipeline), given_(std::move(given)) {}

    /// Leaves the pipeline with the best options, or with its old ones if it throws.
    options tune() {
        const options before = core_.plans.requested();
        try {
            protect_outputs();
            const options best = search();
            core_.plans.configure(best);
            core_.plans.prepare(given_);
            return best;
        } catch (...) {
            const api::cleanup_scope cleanup;
            core_.plans.configure(before);
            throw;
        }
    }

private:
    struct trial {
        options tried{};
        double seconds = 0;
    };

    /// Memory of the same kind as an output, written in its place.
    struct substitute {
        std::string pageable{};
        pinned_block pinned{};
        device_block device{};
    };

    void protect_outputs() {
        for (const list<endpoint>* side : {&given_.inputs, &given_.outputs})
            for (const endpoint& bound : *side)
                if (!bound.is_range())
                    refuse("tune",
                           "a source or sink cannot be run many times; bind ranges of sample data");
        const run_bindings bindings(core_.spec, given_);
        items_ = bindings.items;
        may_map_ = core_.plans.may_map(bindings);
        given_.count_as_overlap = bindings.overlaps;
        given_.on_progress = {};
        given_.trace = nullptr;

        for (int i = 0; i < given_.outputs.size(); ++i) {
            strided_range& output = given_.outputs[i].range;
            bool must_last = !core_.spec.tags[core_.spec.outputs[i]].is_chunked();
            for (const endpoint& input : given_.inputs)
                must_last = must_last || input.range.data == output.data;
            if (!must_last) continue;
            const path way = bindings.tags[core_.spec.outputs[i]].out.way;
            substitute& spare = substitutes_[i];
            if (way == path::device)
                output.data = (spare.device = device_block(output.bytes)).data();
            else if (way == path::pinned)
                output.data = (spare.pinned = pinned_block(output.bytes)).data();
            else
                output.data = spare.pageable.assign(output.bytes, '\0').data();
        }
    }

    // What the user set stays: a chunk may be a minibatch, or have scratch memory sized for it.
    options search() {
        options start = core_.as_built;
        chunk_is_fixed_ = start.chunk_items != 0;
        // With these, the chunk size decides whether a run succeeds.
        for (const tag_spec& tag : core_.spec.tags)
            chunk_is_fixed_ = chunk_is_fixed_ || tag.cut || tag.most_appended != 0;
        if (start.route != route::automatic) return descend(start).tried;

        start.route = route::copies;
        const trial copied = descend(start);
        if (!may_map_) return copied.tried;
        start.route = route::mapped;
        const trial mapped = descend(start);
        // The route matters most, and other load on the link moves its speed by a tenth.
        const bool maps = wins_comparison([&] { return time(mapped.tried).seconds; },
                                          [&] { return time(copied.tried).seconds; });
        return maps ? mapped.tried : copied.tried;
    }

    trial descend(const options& start) {
        trial best = time(start);
        for (int up = 0; up < 2 && !chunk_is_fixed_; ++up) {
            options next = best.tried;
            // It goes on past one size that is no better, since timings are noisy.
            for (int misses = 0; misses < 2 && rescale(next, up != 0);)
                misses = consider(best, next) ? 0 : misses + 1;
        }
        vary(best, &options::depth, best.tried.depth * 2);
        vary(best, &options::depth, std::max(2 * core_.spec.devices.size(), best.tried.depth / 2));
        if (core_.spec.streams.empty()) {
            vary(best, &options::streams, best.tried.streams - 1);
            vary(best, &options::streams, best.tried.streams * 2);
        }
        if (const routed_plan& routed = core_.plans.latest().routed;
            routed.has_staging() || routed.host_stages != 0) {
            vary(best, &options::threads, best.tried.threads * 3 / 4);
            vary(best, &options::threads, best.tried.threads / 2);
        }
        return best;
    }

    bool rescale(options& next, bool up) const noexcept {
        if (up ? next.chunk_items >= items_
               : next.chunk_items <= 1 || items_ / next.chunk_items > 8192)
            return false;
        next.chunk_items = up ? std::min(items_, 2 * next.chunk_items)
                              : divide_up<std::size_t>(next.chunk_items, 2);
        return true;
    }

    void vary(trial& best, int options::* field, int value) {
        options next = best.tried;
        next.*field = value;
        if (core_.as_built.*field == 0 && value >= 1 && value <= largest_count &&
            next != best.tried)
            consider(best, next);
    }

    bool consider(trial& best, const options& next) {
        try {
            const trial candidate = time(next);
            if (candidate.seconds >= best.seconds) return false;
            // Both are timed again: the best so far was timed a while ago, and picked for being
            // low.
            const double to_beat = time(best.tried).seconds;
            if (time(candidate.tried).seconds >= 0.995 * to_beat) return false;
            best = candidate;
            return true;
        } catch (const error& failed) {
            if (failed.code() != status_code::out_of_memory) throw;
            return false;
        }
    }

    /// The median of 3 to 41 runs, as many as fit in about 10 ms, after one to warm up.
    trial time(const options& tried) {
        core_.plans.configure(tried);
        const int least_runs = run_to_end(core_, given_).seconds > 1 ? 1 : 3;
        list<double> times;
        for (double spent = 0; times.size() < least_runs || (spent < 10e-3 && times.size() < 41);)
            spent += times.push_back(run_to_end(core_, given_).seconds);
        std::sort(times.begin(), times.end());
        return {core_.plans.latest().chosen, times[times.size() / 2]};
    }

    core& core_;
    run_arguments given_;
    list<substitute> substitutes_{given_.outputs.size()};
    std::size_t items_ = 0;
    bool may_map_ = false;
    bool chunk_is_fixed_ = false;
};

} // namespace SLUICE_NAMESPACE::detail
