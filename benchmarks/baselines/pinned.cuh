#pragma once

// Hand-written schedules for pinned memory.

#include <baselines/plain_cuda.cuh>

namespace plain {

class pinned_schedules {
public:
    struct tuning {
        std::size_t chunk; ///< In elements.
        std::size_t slots;
    };

    explicit pinned_schedules(const job& work)
        : work_(work), count_(work.in.size()),
          in_(device_floats(std::max(count_, most_in_slots()))),
          out_(device_floats(std::max(count_, most_in_slots()))) {}

    void serial() const {
        piece(0, count_, streams_[0]);
        streams_[0].sync();
    }

    /// Four chunks on four streams.
    void textbook() const {
        for (std::size_t i = 0; i < 4; ++i)
            piece(count_ * i / 4, count_ * (i + 1) / 4, streams_[i]);
        for (const stream& each : streams_) each.sync();
    }

    /// Both copies at once, and no kernel.
    void copy_floor() const {
        copy_floats(in_.get(), work_.in.data(), count_, streams_[0]);
        copy_floats(work_.out.data(), out_.get(), count_, streams_[1]);
        streams_[0].sync();
        streams_[1].sync();
    }

    /// The kernel reads and writes the pinned memory itself.
    void mapped() const {
        launch_chain(work_.in.data(), work_.out.data(), count_, work_.steps, streams_[0]);
        streams_[0].sync();
    }

    /// A stream for each stage, with events between them.
    void staged_by_events(tuning with) const {
        const stream &upload = streams_[0], &compute = streams_[1], &download = streams_[2];
        for (std::size_t index = 0, at = 0; at < count_; ++index, at += with.chunk) {
            const std::size_t slot = index % with.slots;
            const std::size_t count = std::min(with.chunk, count_ - at);
            float* const in = in_.get() + slot * with.chunk;
            float* const out = out_.get() + slot * with.chunk;
            const bool reused = index >= with.slots;
            if (reused) must(cudaStreamWaitEvent(upload, computed_[slot]));
            copy_floats(in, &work_.in[at], count, upload);
            must(cudaEventRecord(loaded_[slot], upload));
            must(cudaStreamWaitEvent(compute, loaded_[slot]));
            if (reused) must(cudaStreamWaitEvent(compute, stored_[slot]));
            launch_chain(in, out, count, work_.steps, compute);
            must(cudaEventRecord(computed_[slot], compute));
            must(cudaStreamWaitEvent(download, computed_[slot]));
            copy_floats(&work_.out[at], out, count, download);
            must(cudaEventRecord(stored_[slot], download));
        }
        download.sync();
    }

    /// The best of chunks from 128 KiB to 64 MiB, in powers of two, and 3, 4 or 8 slots.
    tuning tune() const {
        std::vector<tuning> candidates;
        for (std::size_t bytes = 128 * kib; bytes <= 64 * mib; bytes *= 2) {
            const std::size_t chunk = std::min(count_, bytes / sizeof(float));
            for (const std::size_t slots : {3, 4, 8}) candidates.push_back({chunk, slots});
            if (chunk == count_) break;
        }
        return sweep(candidates, rounds_for(count_ * sizeof(float)),
                     [this](tuning with) { staged_by_events(with); });
    }

private:
    std::size_t most_in_slots() const { return 8 * std::min(count_, 64 * mib / sizeof(float)); }

    void piece(std::size_t first, std::size_t end, cudaStream_t on) const {
        copy_floats(&in_[first], &work_.in[first], end - first, on);
        launch_chain(&in_[first], &out_[first], end - first, work_.steps, on);
        copy_floats(&work_.out[first], &out_[first], end - first, on);
    }

    const job& work_;
    std::size_t count_;
    floats in_, out_;
    stream streams_[4];
    event loaded_[8], computed_[8], stored_[8];
};

} // namespace plain
