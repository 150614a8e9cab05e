"""Times dask's map_overlap with CuPy on the volume of the tiles benchmark: dask_overlap.py

It is 4 GiB of pageable floats, and the stencil is the mean of a cell and the six that are 2 away.
"""

import time
from typing import Any

import cupy
import dask.array
import numpy as np

SIDE = 1024
RADIUS = 2


def star(block: Any) -> Any:
    """Of a block with its halo, and without that in the result."""
    # Not a global, which dask would pickle. CuPy caches the compiled code.
    mean_of_seven = cupy.ElementwiseKernel(
        "T a, T b, T c, T d, T e, T f, T g", "T m", "m = (a + b + c + d + e + f + g) * 0.142857f"
    )
    with cupy.cuda.Device(0), cupy.cuda.Stream(non_blocking=True):
        cells = cupy.asarray(block)
        inner = [slice(RADIUS, -RADIUS)] * 3
        shifted = [
            cells[(*inner[:axis], ends, *inner[axis + 1 :])]
            for axis in range(3)
            for ends in (slice(None, -2 * RADIUS), slice(2 * RADIUS, None))
        ]
        return mean_of_seven(cells[tuple(inner)], *shifted).get()


def main() -> None:
    volume, result = np.ones([SIDE] * 3, np.float32), np.ones([SIDE] * 3, np.float32)
    star(volume[:8, :8, :8])
    for chunks in ((32, SIDE, SIDE), (128, 128, SIDE)):
        result.fill(0)
        blocks = dask.array.from_array(volume, chunks, name=False)
        smoothed = blocks.map_overlap(
            star, RADIUS, boundary="nearest", trim=False, chunks=blocks.chunks, meta=volume[:0]
        )
        start = time.perf_counter()
        dask.array.store(smoothed, result, lock=False)
        seconds = time.perf_counter() - start
        if not np.allclose(result[::7, ::11, ::13], 1):
            raise RuntimeError("the result is wrong")
        print(f"chunks of {chunks}: {1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
