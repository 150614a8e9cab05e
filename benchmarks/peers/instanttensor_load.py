#!/usr/bin/env python3
"""Times InstantTensor and a cold copier on one cached safetensors file, allocations included.

It needs a GPU, and `pip install torch instanttensor`. The copier's times come from
copier_benchmark, which also writes the file. They leave out parsing the header's 385 entries.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from instanttensor import Backend, safe_open

TENSORS = 385


def copier_seconds(program: Path, file: Path) -> dict[str, float]:
    """Runs the benchmark's cold case, which leaves its checkpoint in `file`."""
    finished = subprocess.run(
        [program.absolute(), "--benchmark_filter=^checkpoint/cold/", "--benchmark_format=json"],
        env={**os.environ, "SLUICE_BENCHMARK_CHECKPOINT": str(file)},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if finished.returncode != 0:
        sys.exit(f"{finished.stdout}{program} failed")
    case = json.loads(finished.stdout)["benchmarks"][0]
    return {way: case[f"{way}_ms"] / 1e3 for way in ("cuda_malloc", "stream_ordered")}


def is_right(name: str, tensor: torch.Tensor) -> bool:
    """A tensor is named after its first position, and holds `word_at` of baselines/words.cuh."""
    positions = torch.arange(tensor.numel(), device=tensor.device) + int(name[1:])
    return bool(torch.equal(tensor.long() % 2**32, (positions * 2654435761 + 1) % 2**32))


def load_seconds(file: Path, backend: Backend | None) -> float:
    torch.cuda.empty_cache()
    torch.cuda.synchronize()
    start = time.perf_counter()
    with safe_open(str(file), framework="pt", device=0, backend=backend) as opened:
        tensors = dict(opened.tensors())
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if len(tensors) != TENSORS or not all(is_right(*each) for each in tensors.items()):
        sys.exit("InstantTensor's tensors are wrong")
    return seconds


def show(name: str, file: Path, seconds: float) -> None:
    rate = file.stat().st_size / seconds / 1e9
    print(f"{name:24}{1e3 * seconds:8.1f} ms{rate:7.1f} GB/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("copier_benchmark", type=Path, help="the built program")
    program: Path = parser.parse_args().copier_benchmark
    if not os.access(program, os.X_OK):
        parser.error(f"{program} is not a program")

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "checkpoint.safetensors"
        ours = copier_seconds(program, file)
        for way, seconds in ours.items():
            show(f"copier, {way}", file, seconds)

        theirs = []
        # The default reads past the page cache, so it takes seconds, and gets fewer rounds.
        for name, backend, rounds in (("MMAP", Backend.MMAP, 5), ("default", None, 1)):
            load_seconds(file, backend)
            theirs.append(statistics.median(load_seconds(file, backend) for _ in range(rounds)))
            show(f"InstantTensor, {name}", file, theirs[-1])

    for way, seconds in ours.items():
        print(f"The copier with {way} is {min(theirs) / seconds:.2f}x as fast as the better one.")


if __name__ == "__main__":
    main()
