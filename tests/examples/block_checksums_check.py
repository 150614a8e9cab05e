"""Checks block_checksums against zlib: block_checksums_check.py PROGRAM [FILE...]"""

import random
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

BLOCK = 4096


def expected(data: bytes) -> bytes:
    blocks = (data[at : at + BLOCK] for at in range(0, len(data), BLOCK))
    return b"".join(b"%08x\n" % zlib.crc32(block) for block in blocks)


def run(program: str, path: Path, piped: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([program, str(path)], input=piped, capture_output=True, check=False)


def agrees(program: str, path: Path, data: bytes, piped: bytes = b"") -> bool:
    result = run(program, path, piped)
    good = result.returncode == 0 and result.stdout == expected(data) and b"back end" in result.stderr
    print("ok" if good else "WRONG", path.name, len(data), result.stderr.decode().strip())
    return good


def refuses(program: str, path: Path) -> bool:
    result = run(program, path)
    good = result.returncode == 1 and not result.stdout and result.stderr.count(b"\n") == 1
    print("ok" if good else "WRONG", result.stderr.decode().strip())
    return good


def main(program: str, files: list[str]) -> int:
    results = [agrees(program, Path(name), Path(name).read_bytes()) for name in files]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = b""
        for size in (0, 1, BLOCK, BLOCK + 21, 5 * 2**20 + 3):
            data = random.Random(size).randbytes(size)
            (folder / "data").write_bytes(data)
            results.append(agrees(program, folder / "data", data))
        results.append(agrees(program, Path("/dev/stdin"), data, piped=data))
        results.append(refuses(program, folder / "no such\nfile"))
        results.append(refuses(program, folder))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
