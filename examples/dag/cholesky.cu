// Tiled Cholesky factorisation, A = L L^T, as a task graph. Each task says which tiles it reads and
// updates; streams, waits and a bound on the finish time follow from that.
//
//   cholesky          factorises with each policy, and checks the residual
//   cholesky --dot    prints the graph and its balanced groups for Graphviz

#include <sluice/dag.hpp>

#include <cmath>
#include <cstdio>
#include <string>

namespace {

constexpr std::size_t tiles = sluice::uses_gpu ? 6 : 3; // In a row of the matrix.
constexpr std::size_t side = sluice::uses_gpu ? 128 : 12;
constexpr std::size_t order = tiles * side;
constexpr std::size_t area = side * side;
constexpr std::size_t threads_per_sm = 256; // One block of for_each.

using tile = sluice::device_span<double>;

/// The tiles of the lower triangle lie one after another, each row by row.
constexpr std::size_t tile_start(std::size_t row, std::size_t column) {
    return (row * (row + 1) / 2 + column) * area;
}
constexpr std::size_t position(std::size_t row, std::size_t column) {
    return tile_start(row / side, column / side) + row % side * side + column % side;
}

/// A covariance matrix: symmetric and positive definite.
double covariance(std::size_t row, std::size_t column) {
    const double distance = std::fabs(static_cast<double>(row) - static_cast<double>(column));
    return 1 / (1 + distance / 16) + (row == column ? 0.5 : 0.0);
}

/// Replaces a diagonal tile by its own factor, a column at a time.
void factorise(sluice::stream_ref stream, tile a) {
    for (std::size_t j = 0; j < side; ++j) {
        sluice::for_each(stream, side - j, [=] SLUICE_HOST_DEVICE(std::size_t below) {
            double* const row = &a[(j + below) * side];
            double sum = row[j];
            for (std::size_t k = 0; k < j; ++k) sum -= row[k] * a[j * side + k] / a[k * side + k];
            row[j] = sum;
        });
    }
    // That gave L D, with D on the diagonal. Scaling by D^-1/2 gives the factor.
    sluice::for_each(stream, side, [=] SLUICE_HOST_DEVICE(std::size_t j) {
        const double root = sqrt(a[j * side + j]);
        for (std::size_t i = j; i < side; ++i) a[i * side + j] /= root;
    });
}

/// b = b L^-T, with a thread for each row.
void solve(sluice::stream_ref stream, tile l, tile b) {
    sluice::for_each(stream, side, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        double* const row = &b[i * side];
        for (std::size_t j = 0; j < side; ++j) {
            double sum = row[j];
            for (std::size_t k = 0; k < j; ++k) sum -= row[k] * l[j * side + k];
            row[j] = sum / l[j * side + j];
        }
    });
}

/// c -= a b^T, for the elements and on the SMs that `launch` gives.
void subtract_product(sluice::task_launch launch, tile a, tile b, tile c) {
    const std::size_t threads = threads_per_sm * static_cast<std::size_t>(launch.sms);
    const std::size_t first = launch.offset, end = launch.offset + launch.items;
    sluice::for_each(launch.stream, threads, [=] SLUICE_HOST_DEVICE(std::size_t thread) {
        for (std::size_t at = first + thread; at < end; at += threads) {
            double sum = 0;
            for (std::size_t k = 0; k < side; ++k)
                sum += a[at / side * side + k] * b[at % side * side + k];
            c[at] -= sum;
        }
    });
}

std::string label(const char* what, std::size_t row, std::size_t column) {
    return std::string(what) + ' ' + std::to_string(row) + ',' + std::to_string(column);
}

void add_factorisation(sluice::task_graph& tasks, tile matrix) {
    using sluice::task_launch;
    const auto at = [&](std::size_t row, std::size_t column) {
        return matrix.subspan(tile_start(row, column), area);
    };
    for (std::size_t k = 0; k < tiles; ++k) {
        const tile pivot = at(k, k);
        tasks.kernel(label("factorise", k, k), [=](task_launch t) { factorise(t.stream, pivot); })
            .updates(pivot)
            .sms(1);
        for (std::size_t i = k + 1; i < tiles; ++i) {
            const tile a = at(i, k);
            tasks.kernel(label("solve", i, k), [=](task_launch t) { solve(t.stream, pivot, a); })
                .reads(pivot)
                .updates(a)
                .sms(1);
            for (std::size_t j = k + 1; j <= i; ++j) {
                const tile b = at(j, k), c = at(i, j);
                const auto body = [=](task_launch t) { subtract_product(t, a, b, c); };
                tasks.kernel(label("update", i, j) + " by " + std::to_string(k), body)
                    .reads(a, b)
                    .updates(c)
                    .scalable()
                    .splittable(area);
            }
        }
    }
}

/// |A - L L^T| / |A| over the lower triangle, in the Frobenius norm.
double residual(const sluice::pinned_buffer<double>& l) {
    double wrong = 0, whole = 0;
    for (std::size_t i = 0; i < order; ++i) {
        for (std::size_t j = 0; j <= i; ++j) {
            double difference = covariance(i, j);
            whole += difference * difference;
            for (std::size_t k = 0; k <= j; ++k)
                difference -= l[position(i, k)] * l[position(j, k)];
            wrong += difference * difference;
        }
    }
    return std::sqrt(wrong / whole);
}

} // namespace

int main(int argc, char** argv) try {
    const std::size_t elements = tile_start(tiles, 0);
    sluice::pinned_buffer<double> input(elements), factor(elements);
    sluice::device_buffer<double> matrix(elements);
    for (std::size_t i = 0; i < order; ++i)
        for (std::size_t j = 0; j < (i / side + 1) * side; ++j)
            input[position(i, j)] = covariance(i, j);

    double log_determinant = 0;
    const auto sum_diagonal = [&] {
        log_determinant = 0;
        for (std::size_t i = 0; i < order; ++i)
            log_determinant += 2 * std::log(factor[position(i, i)]);
    };

    sluice::task_graph tasks;
    tasks.input(input);
    tasks.name("matrix", matrix);
    tasks.copy("upload", input, matrix);
    add_factorisation(tasks, matrix);
    tasks.copy("download", matrix, factor);
    tasks.host("determinant", sum_diagonal).reads(factor);

    if (argc == 2 && std::string(argv[1]) == "--dot") {
        const auto groups = tasks.build({.policy = sluice::task_policy::balanced, .profile = true});
        return std::fputs(groups.to_dot().c_str(), stdout) < 0 ? 1 : 0;
    }

    bool right = true;
    for (const auto& [name, policy] : {std::pair{"one stream", sluice::task_policy::one_stream},
                                       std::pair{"greedy", sluice::task_policy::greedy},
                                       std::pair{"balanced", sluice::task_policy::balanced}}) {
        sluice::task_schedule schedule =
            tasks.build({.policy = policy, .replay = true, .profile = true});
        schedule.run(); // The first launch of a CUDA graph also uploads it.
        for (double& element : factor) element = 0;

        const sluice::task_report report = schedule.run();
        const sluice::task_bound& bound = schedule.bound();
        const double off = residual(factor);
        std::printf("%-10s %2d streams, %.2f ms, bound %.2f ms (%s 30 ms), residual %.1e\n", name,
                    schedule.options().streams, 1e3 * report.device_seconds, 1e3 * bound.seconds,
                    bound.meets(30e-3) ? "meets" : "may miss", off);
        right = right && off < 1e-14;
    }
    std::printf("log det A = %.6f\n", log_determinant);
    return right && std::isfinite(log_determinant) ? 0 : 1;
} catch (const sluice::error& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
