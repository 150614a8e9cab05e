"""Checks that the first example pays for no feature.

    check_first_example.py Plain|WithASeed COMPILER [FLAG...]

It compiles the example without optimisation, and reads from the object's line table which headers
gave it code.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "layout"))

from sources import FEATURES, INCLUDE, ROOT

# What only features call, outside their own folders.
HELPERS = ["engine/copy_engine.hpp", "engine/copy_routes.hpp", "engine/transfer.hpp"]
HELPERS += ["engine/graph_cache.hpp", "view/detail/overlap.hpp", "view/detail/indexed_view.hpp"]


def headers_with_code(*flags: str) -> set[str]:
    with tempfile.NamedTemporaryFile(suffix=".o") as compiled:
        command = [*sys.argv[2:], "-std=c++20", "-g", f"-I{INCLUDE.parent}", *flags, "-c"]
        source = ROOT / "examples" / "first_pipeline.cu"
        subprocess.run([*command, str(source), "-o", compiled.name], check=True)
        dump = ["readelf", "--wide", "--debug-dump=decodedline", compiled.name]
        table = subprocess.check_output(dump, text=True, stderr=subprocess.DEVNULL)
    return set(re.findall(rf"{re.escape(str(INCLUDE))}/(\S+\.hpp)", table))


def features_in(headers: set[str]) -> set[str]:
    return {header.split("/")[0] for header in headers} & {*FEATURES, "audit"}


class Plain(unittest.TestCase):
    def test_it_has_the_core_and_no_feature(self) -> None:
        headers = headers_with_code()
        self.assertIn("core/detail/pipeline_run.hpp", headers)
        self.assertEqual(features_in(headers), set())
        self.assertEqual([name for name in HELPERS if not (INCLUDE / name).exists()], [])
        self.assertEqual(headers & set(HELPERS), set())


class WithASeed(unittest.TestCase):
    def test_it_adds_shaking_and_nothing_else(self) -> None:
        self.assertEqual(features_in(headers_with_code("-DSLUICE_SHAKE_SEED=1")), {"shaking"})


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:2])
