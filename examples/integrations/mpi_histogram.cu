// mpirun -n N mpi_histogram FILE
//
// Prints how often each byte occurs in FILE, which every machine must see. Each rank counts its
// share on a GPU of its own, and MPI adds the counts up.

#include <sluice/pipeline.hpp>

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

namespace {

using sluice::device_span;
using histogram = std::array<unsigned long long, 256>;

struct bytes : sluice::buffer<char> {};
struct counts : sluice::partial<unsigned long long> {};

void count_bytes(sluice::chunk c, device_span<const char> in, device_span<unsigned long long> out) {
    sluice::for_each(c.stream, in.size(), [=] SLUICE_HOST_DEVICE(std::size_t i) {
        sluice::atomic_add(out[static_cast<unsigned char>(in[i])], 1);
    });
}

/// The ranks of one machine take its GPUs in turn.
int device_for_this_rank() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int local_rank = 0;
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    return local_rank % std::max(1, sluice::device_count());
}

histogram count_share(const std::string& path, std::size_t rank, std::size_t ranks) {
    const std::size_t size = std::filesystem::file_size(path);
    const std::size_t first = size * rank / ranks;
    std::size_t left = size * (rank + 1) / ranks - first;

    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(first));
    const auto read_share = [&](std::span<char> room) {
        const std::size_t count = std::min(room.size(), left);
        if (!file.read(room.data(), static_cast<std::streamsize>(count)))
            throw std::runtime_error("cannot read '" + path + "'");
        left -= count;
        return count;
    };

    auto pipeline = sluice::make_pipeline()
                        .copy_in<bytes>()
                        .compute<sluice::reads<bytes>, sluice::updates<counts>>(count_bytes)
                        .copy_out<counts>(std::plus<>())
                        .build();
    histogram found{};
    pipeline.run(sluice::from<bytes>(read_share), sluice::to<counts>(found));
    return found;
}

void print_histogram(const std::string& path, int rank, int ranks) {
    const sluice::device_guard gpu(device_for_this_rank());
    const histogram mine = count_share(path, rank, ranks);
    histogram all{};
    MPI_Reduce(mine.data(), all.data(), static_cast<int>(all.size()), MPI_UNSIGNED_LONG_LONG,
               MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank != 0) return;
    for (std::size_t value = 0; value < all.size(); ++value)
        if (all[value] != 0) std::printf("%02zx %llu\n", value, all[value]);
}

} // namespace

int main(int argc, char** argv) {
    // sluice has threads of its own, and none of them calls MPI.
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    try {
        if (argc != 2) throw std::runtime_error("usage: mpi_histogram FILE");
        print_histogram(argv[1], rank, ranks);
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "mpi_histogram, rank %d: %s\n", rank, failure.what());
        MPI_Abort(MPI_COMM_WORLD, 2); // The other ranks would wait for this one.
    }
    MPI_Finalize();
}
