#pragma once

// What these examples share: seeded data, a verdict, and a main that reports errors.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>

namespace example {

/// The same sequence on every machine.
class noise {
public:
    explicit noise(std::uint64_t seed) : state_(seed) {}

    std::uint32_t bits() {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return static_cast<std::uint32_t>(state_ >> 32);
    }

    /// From -1 up to 1.
    float real() { return static_cast<float>(bits() >> 8) / (1 << 23) - 1; }

private:
    std::uint64_t state_;
};

/// The larger of two errors. Unlike `std::max`, it does not lose a NaN.
inline double worse(double a, double b) { return a > b || a != a ? a : b; }

/// Prints how a result compares with its reference, and returns the exit code.
inline int verdict(const char* measure, double error, double tolerance) {
    const bool good = error <= tolerance;
    std::printf("%s: %s is %g, and may be %g\n", good ? "ok" : "WRONG", measure, error, tolerance);
    return good ? 0 : 1;
}

inline int usage(const char* text) {
    std::fprintf(stderr, "usage: %s\n", text);
    return 2;
}

template <class Program>
int guarded(const char* name, Program program) {
    try {
        const int code = program();
        if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return code;
        std::fprintf(stderr, "%s: cannot write to standard output\n", name);
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "%s: %s\n", name, failure.what());
    }
    return 2;
}

} // namespace example
