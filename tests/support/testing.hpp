#pragma once

// What the suites share. nvcc allows no SLUICE_HOST_DEVICE lambda in a TEST body, so kernels here
// and in the tests are functors, or lambdas in free functions.

#include <sluice/detail/support/clock.hpp>
#include <sluice/resources.hpp>

#include <gtest/gtest.h>

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

namespace support {

/// Keeps one thread of a kernel busy.
struct pause {
    double seconds;

    SLUICE_HOST_DEVICE void operator()(std::size_t) const {
#if defined(__CUDA_ARCH__)
        const auto nanoseconds = [] {
            std::uint64_t time = 0;
            asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
            return time;
        };
        for (const std::uint64_t start = nanoseconds(); nanoseconds() - start < seconds * 1e9;) {
        }
#elif defined(SLUICE_DETAIL_DEVICE_CODE)
        // It counts at 100 MHz on gfx90a and gfx942.
        for (const std::uint64_t start = __builtin_amdgcn_s_memrealtime();
             __builtin_amdgcn_s_memrealtime() - start < seconds * 1e8;) {
        }
#else
        sluice::detail::sleep_for(seconds);
#endif
    }
};

/// Makes later work on `stream` late.
inline void stall(sluice::stream_ref stream, double seconds) {
    sluice::for_each(stream, 1, pause{seconds});
}

/// A kernel that faults. On a GPU that ends the context, so use it in a death test.
struct fault {
    SLUICE_HOST_DEVICE void operator()(std::size_t) const {
#if defined(__CUDA_ARCH__)
        __trap();
#elif defined(SLUICE_DETAIL_DEVICE_CODE)
        __builtin_trap();
#elif !defined(SLUICE_DETAIL_GPU_COMPILER)
        throw std::runtime_error("fault");
#endif
    }
};

/// Holds a stream until it is opened, or for ten seconds. Launch every other kernel once first:
/// lazy loading waits for running kernels.
class gate {
public:
    explicit gate(sluice::stream_ref held) : held_(held) {
        flag_[0] = 0;
        sluice::for_each(held, 1, spin{flag_.data()});
    }
    gate(const gate&) = delete;
    gate& operator=(const gate&) = delete;
    ~gate() {
        open();
        sluice::detail::api::sync_stream(held_);
    }

    void open() { __atomic_store_n(flag_.data(), 1, __ATOMIC_RELEASE); }

    struct spin {
        int* flag;

        SLUICE_HOST_DEVICE void operator()(std::size_t) const {
            for (int tries = 0; tries < 50000; ++tries) {
#if defined(SLUICE_DETAIL_DEVICE_CODE)
                if (*static_cast<volatile int*>(flag) != 0) return;
#else
                if (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0) return;
#endif
                pause{200e-6}(0);
            }
        }
    };

private:
    sluice::stream_ref held_;
    sluice::pinned_buffer<int> flag_{1};
};

/// Seeded values below `limit`.
template <class T = std::uint32_t>
std::vector<T> noise(std::size_t count, std::uint64_t seed = 1, std::uint64_t limit = 1 << 20) {
    std::vector<T> values(count);
    for (std::size_t i = 0; i < count; ++i)
        values[i] = static_cast<T>(sluice::detail::scramble(seed, i) % limit);
    return values;
}

template <class T>
sluice::pinned_buffer<T> pinned_copy(const std::vector<T>& values) {
    sluice::pinned_buffer<T> buffer(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) buffer[i] = values[i];
    return buffer;
}

template <class Range>
std::vector<typename Range::value_type> to_vector(const Range& range) {
    return {range.begin(), range.end()};
}

template <class T>
std::vector<T> download(const sluice::device_buffer<T>& buffer) {
    std::vector<T> values(buffer.size());
    const sluice::stream stream;
    sluice::copy(stream, buffer, values);
    stream.sync();
    return values;
}

/// Delays the host back end's streams by a seed. A GPU has only its own timing.
class delays {
public:
#if defined(SLUICE_HOST_BACKEND)
    explicit delays(std::uint32_t seed) : simulation_({.delay_seed = seed}) {}

private:
    sluice::simulation simulation_;
#else
    explicit delays(std::uint32_t) {}
#endif
};

/// The message of the `sluice::error` that `action` throws.
template <class Action>
std::string error_from(Action&& action) {
    try {
        action();
    } catch (const sluice::error& thrown) {
        return thrown.what();
    }
    return "nothing was thrown";
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << text << "\" does not mention \"" << part << '"';
}

} // namespace support

/// The statement throws a `sluice::error` whose message has `part` in it.
#define EXPECT_ERROR(part, ...)                                                                    \
    EXPECT_TRUE(support::mentions(support::error_from([&] { __VA_ARGS__; }), part))
