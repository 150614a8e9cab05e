#pragma once

#include <sluice/pipeline/core.hpp>
#include <sluice/support/series.hpp>

#include <string>

namespace sluice::detail::inline SLUICE_ABI {

/// Times a pipeline on the user's own bindings, changing one option at a time.
class tuner {
public:
    tuner(core& pipeline, run_arguments given) : core_(pipeline), given_(std::move(given)) {}

    /// Leaves the pipeline with the best options, or with its old ones if it throws.
    options tune() {
        const options before = core_.choices.requested();
        try {
            shield_outputs();
            const options best = search();
            adopt(best);
            core_.prepare(given_);
            return best;
        } catch (...) {
            const api::cleanup_scope cleanup;
            adopt(before);
            throw;
        }
    }

private:
    struct trial {
        options tried{};
        double seconds = 0;
    };

    /// Memory of the same kind as an output, written in its place.
    struct stand_in {
        std::string pageable{};
        pinned_block pinned{};
        device_block device{};
    };

    void shield_outputs() {
        const blueprint& print = core_.state.print;
        run_shape& shape = core_.state.shape;
        for (const endpoint& input : given_.inputs) refuse_stream(input);
        for (const endpoint& output : given_.outputs) refuse_stream(output);
        shape.bind(print, given_);
        given_.count_as_overlap = shape.overlaps;
        given_.on_progress = nullptr;
        given_.trace = nullptr;
        stand_ins_.resize(given_.outputs.size());
        for (int i = 0; i < given_.outputs.size(); ++i) {
            endpoint& output = given_.outputs[i];
            bool precious = !print.tags[print.outputs[i]].is_chunked();
            for (const endpoint& input : given_.inputs)
                precious = precious || input.data == output.data;
            if (!precious) continue;
            const path way = shape.tags[print.outputs[i]].out.way;
            stand_in& spare = stand_ins_[i];
            if (way == path::device)
                output.data = (spare.device = device_block(output.bytes)).data();
            else if (way == path::pinned)
                output.data = (spare.pinned = pinned_block(output.bytes)).data();
            else
                output.data = spare.pageable.assign(output.bytes, '\0').data();
        }
    }

    static void refuse_stream(const endpoint& bound) {
        if (bound.source != nullptr || bound.sink != nullptr)
            refuse("tune", "a source or sink cannot be run many times; bind ranges of sample data");
    }

    // What the user set stays: a chunk may be a minibatch, or have scratch memory sized for it.
    options search() {
        options start = core_.as_built;
        chunk_is_fixed_ = start.chunk_items != 0;
        // With these, the chunk size decides whether a run succeeds.
        for (const tag_spec& spec : core_.state.print.tags)
            chunk_is_fixed_ = chunk_is_fixed_ || spec.cut || spec.most_appended != 0;
        if (start.route != route::automatic) return descend(start).tried;

        start.route = route::copies;
        const trial copied = descend(start);
        if (!core_.choices.may_map()) return copied.tried;
        start.route = route::mapped;
        const trial mapped = descend(start);
        // The route matters most, and other load on the link moves its speed by a tenth.
        const bool maps = wins_series([&] { return time(mapped.tried).seconds; },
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
        const int devices = core_.state.print.devices.size();
        vary(best, &options::depth, best.tried.depth * 2);
        vary(best, &options::depth, greater(2 * devices, best.tried.depth / 2));
        if (core_.state.print.streams.empty()) {
            vary(best, &options::streams, best.tried.streams - 1);
            vary(best, &options::streams, best.tried.streams * 2);
        }
        if (core_.state.routed->has_staging() || core_.state.routed->has_host_stages) {
            vary(best, &options::threads, best.tried.threads * 3 / 4);
            vary(best, &options::threads, best.tried.threads / 2);
        }
        return best;
    }

    bool rescale(options& next, bool up) const noexcept {
        const std::size_t items = core_.state.shape.items;
        if (up ? next.chunk_items >= items
               : next.chunk_items <= 1 || items / next.chunk_items > 8192)
            return false;
        next.chunk_items =
            up ? lesser(items, 2 * next.chunk_items) : divide_up<std::size_t>(next.chunk_items, 2);
        return true;
    }

    void vary(trial& best, int options::* field, int value) {
        options next = best.tried;
        next.*field = value;
        if (core_.as_built.*field == 0 && value >= 1 && value <= most_slots && next != best.tried)
            consider(best, next);
    }

    bool consider(trial& best, const options& next) {
        try {
            const trial challenger = time(next);
            if (challenger.seconds >= best.seconds || !wins_rematch(challenger.tried, best.tried))
                return false;
            best = challenger;
            return true;
        } catch (const error& failed) {
            if (failed.code() != status_code::out_of_memory) throw;
            return false;
        }
    }

    /// The best so far was timed a while ago, and was picked for being low.
    bool wins_rematch(const options& challenger, const options& holder) {
        const double to_beat = time(holder).seconds;
        return time(challenger).seconds < 0.995 * to_beat;
    }

    /// The median of 3 to 41 runs, as many as fit in about 10 ms, after one to warm up.
    trial time(const options& tried) {
        adopt(tried);
        const double first = core_.run(given_).seconds;
        list<double> sorted;
        double spent = 0;
        while (sorted.size() < (first > 1 ? 1 : 3) || (spent < 10e-3 && sorted.size() < 41)) {
            const double seconds = core_.run(given_).seconds;
            spent += seconds;
            sorted.push_back(seconds);
            for (int i = sorted.size() - 1; i > 0 && sorted[i] < sorted[i - 1]; --i)
                std::swap(sorted[i], sorted[i - 1]);
        }
        return {core_.state.chosen, sorted[sorted.size() / 2]};
    }

    void adopt(const options& wanted) {
        if (wanted.threads != core_.choices.requested().threads) core_.steps.pool().stop();
        core_.choices.configure(wanted);
    }

    core& core_;
    run_arguments given_;
    list<stand_in> stand_ins_;
    bool chunk_is_fixed_ = false;
};

} // namespace sluice::detail::inline SLUICE_ABI
