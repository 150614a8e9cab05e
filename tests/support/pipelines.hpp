#pragma once

// Tags, bodies and memory that the pipeline's suites share.

#include <sluice/pipeline.hpp>
#include <support/testing.hpp>

#include <algorithm>
#include <optional>
#include <random>
#include <span>

namespace support {

using word = std::uint32_t;
using words = std::vector<word>;
using in_span = sluice::device_span<const word>;
using out_span = sluice::device_span<word>;

struct source : sluice::buffer<word> {};
struct result : sluice::buffer<word> {};
struct scratch : sluice::buffer<word> {};

using simple_pipeline = sluice::pipeline<sluice::inputs<source>, sluice::outputs<result>>;

struct mix {
    SLUICE_HOST_DEVICE word operator()(word x) const { return x * 2654435761U + 1; }
};

inline words mixed(words values) {
    for (word& value : values) value = mix{}(value);
    return values;
}

inline void enqueue_mix(sluice::stream_ref stream, in_span in, out_span out) {
    sluice::for_each(stream, in.size(),
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { out[i] = mix{}(in[i]); });
}

inline void mix_body(sluice::chunk c, in_span in, out_span out) { enqueue_mix(c.stream, in, out); }

/// copy_in, one stage, copy_out, not yet built.
template <class Body, class... Marks>
auto simple(Body body, const Marks&... marks) {
    return sluice::make_pipeline()
        .copy_in<source>()
        .compute<sluice::reads<source>, sluice::writes<result>>(std::move(body), marks...)
        .template copy_out<result>();
}

/// Runs from and to ranges or anything else that binds.
template <class In, class Out, class... More>
sluice::run_report run(simple_pipeline& pipeline, In&& in, Out&& out, const More&... more) {
    return pipeline.run(sluice::from<source>(in), sluice::to<result>(out), more...);
}

enum class memory { pageable, pinned, device, registered, half_registered };

inline constexpr memory every_memory[] = {memory::pageable, memory::pinned, memory::device,
                                          memory::registered, memory::half_registered};

/// Values in one kind of memory, at an unaligned start, between guards.
class guarded {
public:
    guarded(memory kind, const words& values) : kind_(kind), size_(values.size()) {
        // A page on each side, so that no other registration shares one with it.
        host_.assign(size_ + 2 * (guard + page), guard_value);
        std::copy(values.begin(), values.end(), host_.begin() + page + guard);
        const std::span<word> whole(&host_[page], size_ + 2 * guard);
        first_ = whole.data();
        if (kind == memory::registered) registration_.emplace(whole);
        if (kind == memory::half_registered) registration_.emplace(whole.first(whole.size() / 2));
        if (kind == memory::pinned)
            first_ = (pinned_ = sluice::pinned_buffer<word>(whole.size())).data();
        if (kind == memory::device)
            first_ = (device_ = sluice::device_buffer<word>(whole.size())).data();
        if (first_ != whole.data()) copy_now(whole, {first_, whole.size()});
    }

    /// For an output.
    guarded(memory kind, std::size_t size) : guarded(kind, words(size, 0xdeadbeef)) {}

    word* data() const { return first_ + guard; }
    std::size_t size() const { return size_; }

    /// Fails the test if a guard was touched.
    words values() const {
        words whole(size_ + 2 * guard);
        if (kind_ == memory::device)
            copy_now({first_, whole.size()}, whole);
        else
            std::copy(first_, first_ + whole.size(), whole.begin());
        EXPECT_EQ(words(whole.begin(), whole.begin() + guard), words(guard, guard_value));
        EXPECT_EQ(words(whole.end() - guard, whole.end()), words(guard, guard_value));
        return {whole.begin() + guard, whole.end() - guard};
    }

private:
    static constexpr std::ptrdiff_t guard = 5;
    static constexpr std::ptrdiff_t page = 1024;
    static constexpr word guard_value = 0xfeedface;

    static void copy_now(std::span<const word> from, std::span<word> to) {
        const sluice::stream stream;
        sluice::copy(stream, from, to);
        stream.sync();
    }

    memory kind_;
    std::size_t size_;
    words host_;
    sluice::pinned_buffer<word> pinned_;
    sluice::device_buffer<word> device_;
    std::optional<sluice::host_registration> registration_;
    word* first_ = nullptr;
};

/// A source that gives out `values` in short reads of seeded lengths.
class dribble {
public:
    explicit dribble(words values, unsigned seed = 1) : values_(std::move(values)), random_(seed) {}

    std::size_t operator()(std::span<word> room) {
        const std::size_t count =
            std::min({room.size(), values_.size() - at_, std::size_t{1} + random_() % 50});
        std::copy_n(values_.begin() + static_cast<std::ptrdiff_t>(at_), count, room.begin());
        at_ += count;
        return count;
    }

private:
    words values_;
    std::size_t at_ = 0;
    std::minstd_rand random_;
};

/// A sink.
struct collector {
    words values;

    void operator()(std::span<const word> chunk) {
        values.insert(values.end(), chunk.begin(), chunk.end());
    }
};

/// One seeded draw of everything that must not change a result.
class trial {
public:
    explicit trial(unsigned seed) : delays_(seed % 3 == 0 ? seed : 0), random_(seed * 7919) {
        options.streams = static_cast<int>(below(7));
        options.depth = static_cast<int>(below(6));
        options.chunk_items = below(8) == 0 ? 0 : 1 + below(40);
        options.threads = 1 + static_cast<int>(below(3));
        options.debug.shake_seed = seed % 8 == 1 ? seed : 0;
        length =
            below(6) == 0 ? below(3) : below(12 * std::max<std::size_t>(options.chunk_items, 4));
        input = noise(length, seed);
    }

    std::size_t below(std::size_t limit) { return random_() % limit; }

    /// Runs `pipeline` between drawn kinds of memory, or a source and a sink, and returns the
    /// output.
    template <class Pipeline, class... More>
    words run(Pipeline& pipeline, std::size_t room, const More&... more) {
        const std::size_t ends = below(6);
        const guarded in(draw_memory(host_only), input);
        const guarded out(draw_memory(false), room);
        collector sink;
        std::size_t written = 0;
        const auto from = [&](const auto& bound) {
            if (ends % 3 == 0)
                pipeline.run(bound, sluice::to<result>(sink), more...);
            else
                pipeline.run(bound, sluice::to<result>(out, written), more...);
        };
        if (ends < 2)
            from(sluice::from<source>(dribble(input)));
        else
            from(sluice::from<source>(in));
        EXPECT_EQ(in.values(), input);
        words values = out.values();
        values.resize(written);
        return ends % 3 == 0 ? sink.values : values;
    }

    sluice::options options;
    std::size_t length;
    words input;
    bool host_only = false; ///< The input must not be in device memory.

private:
    memory draw_memory(bool on_host) {
        const memory kind = every_memory[below(std::size(every_memory))];
        return on_host && kind == memory::device ? memory::pinned : kind;
    }

    delays delays_;
    std::mt19937 random_;
};

template <class Property>
void for_trials(unsigned count, Property property) {
    for (unsigned seed = 1; seed <= count && !testing::Test::HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        trial drawn(seed);
        property(drawn);
    }
}

} // namespace support
