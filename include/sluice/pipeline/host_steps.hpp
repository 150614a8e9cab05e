#pragma once

#include <sluice/exec/monitor.hpp>
#include <sluice/exec/worker_pool.hpp>
#include <sluice/pipeline/stages.hpp>
#include <sluice/pipeline/transfers.hpp>

namespace sluice::detail::inline SLUICE_ABI {

/// Hands a routed plan's host steps to worker threads.
class host_steps {
public:
    /// A step at work on one slot.
    struct task : job {
        extent chunk{};
        staging_method method{};
    };

    host_steps(run_state& run, stage_caller& stages, const monitor& watch) noexcept
        : run_(run), stages_(stages), monitor_(watch) {}

    void prepare(const run_arguments& given) {
        const routed_plan& routed = *run_.routed;
        if (!routed.has_host_steps) return;
        tasks_.resize(greater(tasks_.size(), routed.steps.size() * run_.chosen.depth));
        pool_.reserve(tasks_.size());
        const bool reads = routed.read_step != none && !routed.steps[routed.read_step].by_caller;
        reader_ = box<chunk_reader>(reads ? given.make_reader(run_) : nullptr);

        std::size_t bytes = run_.shape.items;
        if (bytes != unknown_length) {
            bytes = 0;
            for (const tag_binding& bound : run_.shape.tags)
                bytes += bound.in.bytes + bound.out.bytes;
        }
        methods_.begin_run(bytes, run_.chosen.depth);

        // The driver copies too, but runs no callback. Each source and sink may block a thread.
        int copiers = routed.has_staging() ? run_.chosen.threads - 1 : 0;
        if (bytes / (256 * kib) < static_cast<std::size_t>(copiers))
            copiers = static_cast<int>(bytes / (256 * kib));
        const int needed = routed.callbacks + (routed.has_host_stages ? 1 : 0);
        pool_.hire(routed.callbacks + (routed.has_host_stages ? run_.chosen.threads : copiers),
                   needed);
    }

    /// Starts a step whose waits are satisfied. One that takes no time is done on return.
    void start(int step, const extent& chunk) {
        const routed_step& routed = run_.routed->steps[step];
        task& next = task_of(step, chunk.index);
        next.chunk = chunk;
        next.what = {step, chunk.index};
        if (routed.what == operation::nothing || routed.what == operation::place) {
            if (routed.what == operation::place) place(routed.subject, chunk);
            next.skip();
            return;
        }
        next.work = &host_steps::work;
        next.context = this;
        next.is_callback = !routed.is_staging();
        next.pieces = 1;
        if (!next.is_callback) {
            const transfer copy = staging(routed, chunk);
            next.pieces = copy.pieces();
            next.what.bytes = copy.bytes();
            next.method =
                routed.what == operation::stage_in ? methods_.inward() : methods_.outward();
            if (step == run_.routed->last_staging_step)
                methods_.note_chunk(chunk.index, chunk.offset, now());
        }
        pool_.submit(next);
    }

    task& task_of(int step, std::size_t chunk) noexcept {
        const auto depth = static_cast<std::size_t>(run_.chosen.depth);
        return tasks_[step * run_.chosen.depth + static_cast<int>(chunk % depth)];
    }

    worker_pool& pool() noexcept { return pool_; }

private:
    transfer staging(const routed_step& step, const extent& chunk) const {
        return step.what == operation::stage_in
                   ? transfer::inward(run_, step.subject, part::host, chunk)
                   : transfer::outward(run_, step.subject, part::host, chunk);
    }

    static void work(void* context, job& started, std::size_t piece) {
        auto& self = *static_cast<host_steps*>(context);
        if (piece == 0) self.monitor_.delay_host_step(started.what);
        self.perform(static_cast<task&>(started), piece);
    }

    void perform(task& current, std::size_t piece) {
        const routed_step& step = run_.routed->steps[current.what.step];
        if (step.what == operation::host_stage) {
            stages_.call_on_host(step.subject, current.chunk);
        } else if (step.what == operation::read) {
            reader_->read(current.chunk);
            current.what.bytes = run_.payload_bytes(step.subject, current.chunk);
        } else if (step.what == operation::write) {
            current.what.bytes = run_.payload_bytes(step.subject, current.chunk);
            if (current.what.bytes != 0)
                run_.shape.tags[step.subject].out.sink->write(
                    run_.payload(step.subject, part::host, current.chunk), current.what.bytes,
                    run_.stop_writing);
        } else {
            staging(step, current.chunk).copy_piece(piece, current.method);
        }
    }

    void place(int tag, const extent& chunk) {
        const tag_spec& spec = run_.print.tags[tag];
        tag_binding& bound = run_.shape.tags[tag];
        appended_count& count = run_.memory.count(tag, chunk.slot);
        if (count.elements > run_.appendable_elements(tag))
            refuse("append",
                   "a chunk appended %llu elements to '%s', which has room for %zu; raise "
                   "its width or at_most",
                   count.elements, spec.name().c_str(), run_.appendable_elements(tag));
        count.output_offset = bound.appended_bytes;
        bound.appended_bytes += count.elements * spec.element_bytes;
        if (bound.out.has_length() && bound.appended_bytes > bound.out.bytes)
            refuse("append",
                   "the output '%s' overflows its range of %zu elements; bind a longer one, "
                   "or a sink",
                   spec.name().c_str(), bound.out.bytes / spec.element_bytes);
    }

    run_state& run_;
    stage_caller& stages_;
    const monitor& monitor_;
    list<task> tasks_;
    box<chunk_reader> reader_;
    staging_chooser methods_;
    worker_pool pool_;
};

} // namespace sluice::detail::inline SLUICE_ABI
