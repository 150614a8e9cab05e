"""Runs mpi_histogram on several numbers of ranks. Usage: mpi_histogram_test.py MPIEXEC PROGRAM"""

import os
import random
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

MPIEXEC = sys.argv.pop(1)
PROGRAM = sys.argv.pop(1)

ENVIRONMENT = {
    **os.environ,
    # For containers, and machines with fewer cores than ranks (Open MPI 4, then 5).
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # Open MPI does not free all its memory, and takes its own locks in changing order.
    "ASAN_OPTIONS": "detect_leaks=0",
    "TSAN_OPTIONS": "detect_deadlocks=0",
}


def run(ranks: int, path: Path) -> subprocess.CompletedProcess[str]:
    command = [MPIEXEC, "-n", str(ranks), PROGRAM, str(path)]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)


class MpiHistogram(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.path = Path(directory.name, "data")

    def assert_counts(self, data: bytes, *rank_counts: int) -> None:
        self.path.write_bytes(data)
        expected = "".join(f"{byte:02x} {n}\n" for byte, n in sorted(Counter(data).items()))
        for ranks in rank_counts:
            result = run(ranks, self.path)
            self.assertEqual((result.returncode, result.stdout), (0, expected), result.stderr)

    def test_two_ranks_count_as_one_does(self) -> None:
        self.assert_counts(random.Random(1).randbytes(5_000_001), 1, 2)

    def test_a_rank_without_bytes(self) -> None:
        self.assert_counts(b"x", 2)

    def test_a_missing_file_ends_every_rank(self) -> None:
        result = run(2, self.path)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(str(self.path), result.stderr)


if __name__ == "__main__":
    unittest.main()
