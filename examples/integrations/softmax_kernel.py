"""Compiles a Triton kernel into a C++ header. Usage: softmax_kernel.py ARCHITECTURE HEADER

ARCHITECTURE is a compute capability such as 90, which needs no GPU here, or `native`.
"""

import subprocess
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

MOST_COLUMNS = 1024
WARP_SIZE = 32


def softmax(source: tl.tensor, result: tl.tensor, columns: tl.tensor, block: tl.constexpr) -> None:
    """One program for each row."""
    column = tl.arange(0, block)
    inside = column < columns
    at = tl.program_id(0).to(tl.int64) * columns + column
    row = tl.load(source + at, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(result + at, powers / tl.sum(powers, axis=0), mask=inside)


def native_architecture() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        return int(subprocess.check_output(query, text=True).replace(".", ""))
    except (OSError, subprocess.CalledProcessError):
        sys.exit("No GPU was found. Name its architecture, as in -DSLUICE_TRITON_ARCHITECTURE=90.")


def main(architecture: str, header: str) -> None:
    source = ASTSource(
        triton.jit(softmax),
        signature={"source": "*fp32", "result": "*fp32", "columns": "i32", "block": "constexpr"},
        constexprs={"block": MOST_COLUMNS},
    )
    capability = native_architecture() if architecture == "native" else int(architecture)
    kernel = triton.compile(source, target=GPUTarget("cuda", capability, WARP_SIZE))
    if kernel.metadata.global_scratch_size or kernel.metadata.profile_scratch_size:
        sys.exit("The kernel needs scratch memory, which triton_softmax.cpp does not pass.")

    Path(header).write_text(f"""#pragma once
namespace softmax_kernel {{
inline constexpr char name[] = "{kernel.metadata.name}";
inline constexpr int most_columns = {MOST_COLUMNS};
inline constexpr unsigned threads = {kernel.metadata.num_warps * WARP_SIZE};
inline constexpr unsigned shared_bytes = {kernel.metadata.shared};
alignas(16) inline constexpr unsigned char cubin[] = {{{",".join(map(str, kernel.asm["cubin"]))}}};
}}
""")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
