"""Has parsers that know nothing of sluice read its exports.

Usage: check_exports.py PATH_TO_WRITE_EXPORTS [unittest arguments]
"""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import unicodedata
import unittest
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

SKIPPED = 77
SVG = "{http://www.w3.org/2000/svg}"
WRITER = sys.argv[1]

PLAIN_NAMES = [
    "say \"hi\" & 'bye'",
    "<script>alert(1)</script>",
    "]]>--><b a='&amp;'>",
    "back\\slash\\N\\",
    '"];x->y[a="',
    "%s%n%d{}",
    "größe 水 🌊",
]
WITH_CONTROLS = "two\nlines\r\t\x1b[2J\x7f\x9b\u202e"
BROKEN_UTF8 = b"a\xff\xc0\xaf\xed\xa0\x80\xef\xbf\xbf\xe6"
ALL_NAMES = [name.encode() for name in [*PLAIN_NAMES, WITH_CONTROLS, "水" * 9000]] + [BROKEN_UTF8]


def export(suffix: str, name: bytes, chunks: int = 12) -> str:
    """One export of a run whose kernel is called `name`. It must be valid UTF-8."""
    with tempfile.TemporaryDirectory() as directory:
        stem = Path(directory) / "run"
        subprocess.run([WRITER, stem, name, str(chunks)], check=True)
        return stem.with_suffix(suffix).read_bytes().decode()


def texts(svg: str, tag: str) -> list[str]:
    return [each.text or "" for each in ElementTree.fromstring(svg).iter(SVG + tag)]


class Json(unittest.TestCase):
    def test_names_come_back_exactly(self) -> None:
        for name in [*PLAIN_NAMES, WITH_CONTROLS]:
            events = json.loads(export(".json", name.encode()))["traceEvents"]
            kernels = [each["name"] for each in events if each.get("cat") == "kernel"]
            self.assertEqual(kernels, [name] * 12)
            self.assertEqual(events[0]["args"]["name"], name)

    def test_broken_utf8_is_replaced(self) -> None:
        events = json.loads(export(".json", BROKEN_UTF8))["traceEvents"]
        self.assertEqual(set(events[0]["args"]["name"]), {"a", "\ufffd"})

    def test_slices_of_one_thread_never_overlap(self) -> None:
        threads: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for each in json.loads(export(".json", b"work", 100))["traceEvents"]:
            if each["ph"] == "X":
                threads[each["tid"]].append((round(1000 * each["ts"]), round(1000 * each["dur"])))
        self.assertEqual(sorted(map(len, threads.values())), [50, 50, 100, 100, 300])
        for slices in threads.values():
            for (start, length), (following, _) in itertools.pairwise(sorted(slices)):
                self.assertLessEqual(start + length, following)

    def test_an_empty_trace_has_no_slices(self) -> None:
        events = json.loads(export(".json", b"", 0))["traceEvents"]
        self.assertEqual({each["ph"] for each in events}, {"M"})


class Svg(unittest.TestCase):
    def test_names_stay_text(self) -> None:
        for name in PLAIN_NAMES:
            titles = texts(export(".svg", name.encode()), "title")
            self.assertIn(f"{name}, chunk 11: 3.00 ms", titles)

    def test_no_name_adds_an_element(self) -> None:
        for name in ALL_NAMES:
            tags = {each.tag for each in ElementTree.fromstring(export(".svg", name)).iter()}
            self.assertEqual(tags, {SVG + tag for tag in ("svg", "text", "rect", "title")})

    def test_ten_thousand_chunks_make_a_small_file(self) -> None:
        svg = export(".svg", b"work", 10_000)
        self.assertLess(len(svg), 50_000)
        self.assertEqual(len(texts(svg, "path")), 6)

    def test_an_empty_trace_says_so(self) -> None:
        self.assertIn("Nothing was recorded", "".join(texts(export(".svg", b"", 0), "text")))


class Terminal(unittest.TestCase):
    def test_no_name_brings_a_control_character(self) -> None:
        for name in ALL_NAMES:
            text = export(".txt", name)
            controls = {each for each in text if unicodedata.category(each) in ("Cc", "Cf")}
            self.assertEqual(controls, {"\n"})
            self.assertNotIn("\nlines", text)


class Tools(unittest.TestCase):
    """These need Graphviz and xmllint."""

    def render(self, name: bytes, chunks: int = 12) -> str:
        source = export(".dot", name, chunks).encode()
        done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True)
        self.assertEqual(done.stderr, b"")
        return done.stdout.decode()

    def test_dot_shows_each_name_as_lane_step_and_buffer(self) -> None:
        for name in PLAIN_NAMES:
            self.assertEqual(texts(self.render(name.encode()), "text").count(name), 3)

    def test_dot_accepts_any_bytes_and_an_empty_plan(self) -> None:
        self.assertEqual(texts(self.render(WITH_CONTROLS.encode()), "text").count("two"), 3)
        self.assertIn("down", texts(self.render(BROKEN_UTF8), "text"))
        self.assertEqual(texts(self.render(b"", 0), "text"), [])

    def test_xmllint_accepts_the_picture(self) -> None:
        for name in ALL_NAMES:
            source = export(".svg", name).encode()
            done = subprocess.run(["xmllint", "--noout", "-"], input=source, check=False)
            self.assertEqual(done.returncode, 0)


if __name__ == "__main__":
    if "Tools" in sys.argv[2:] and not (shutil.which("dot") and shutil.which("xmllint")):
        print("Skipped: these tests need dot and xmllint.")
        sys.exit(SKIPPED)
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
