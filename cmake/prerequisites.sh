# shellcheck shell=bash
# What examples/run, tests/run and benchmarks/run share. Everything here prints to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

stop() {
    echo "sluice: $*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }
has_gpu() { nvidia-smi -L >/dev/null 2>&1; }
has_nvcc() { has "${CUDACXX:-nvcc}"; }

has_nvcc || PATH=$PATH:/usr/local/cuda/bin

has cmake || stop "CMake was not found. Install CMake 3.25 or later (apt install cmake)."
has "${CXX:-c++}" || stop "no C++ compiler was found. Install g++ 12 or later (apt install g++)."
has ninja || has make || stop "no build tool was found. Install ninja-build or make."

need_nvcc() {
    has_nvcc || stop "nvcc was not found. Install the CUDA Toolkit 12.1 or later, and put its bin" \
        "directory on PATH."
}

# configure DIRECTORY [CMAKE_ARGUMENTS...]
configure() {
    local build=$1 generator=()
    shift
    if [[ ! -e $build/CMakeCache.txt ]] && has ninja; then generator=(-G Ninja); fi
    cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# compile DIRECTORY [TARGET]
compile() { cmake --build "$1" --parallel "$(nproc)" ${2:+--target "$2"} >&2; }
