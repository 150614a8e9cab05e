"""Compares find_lines with grep. Usage: find_lines_test.py PROGRAM"""

import os
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
LONGEST_LINE = 4 << 20


def run(command: list[str | bytes], text: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, input=text, capture_output=True, env=environment, check=False)


def random_lines(size: int) -> bytes:
    """Lines of very different lengths, with every byte but few enough for strings to recur."""
    source = random.Random(size)
    letters = (b"abc\r\0\xff" * 43)[:256]
    lines = [bytes(range(256))]
    while size > 0:
        lines.append(source.randbytes(source.choice([0, 3, 20, 127, 128, 700])).translate(letters))
        size -= len(lines[-1]) + 1
    return b"\n".join(lines)


class FindLines(unittest.TestCase):
    def assert_as_grep(self, string: bytes, text: bytes, *files: str) -> None:
        expected = run(["grep", "-a", "-F", "-e", string, *files], text)
        found = run([PROGRAM, string, *files], text)
        self.assertEqual((found.returncode, found.stderr), (expected.returncode, b""))
        self.assertTrue(found.stdout == expected.stdout, f"the output for {string!r} differs")

    def assert_fails(self, result: subprocess.CompletedProcess[bytes], cause: bytes) -> None:
        self.assertEqual(result.returncode, 2)
        self.assertIn(cause, result.stderr)

    def test_small_inputs(self) -> None:
        for string, text in [
            (b"a", b""),
            (b"", b""),
            (b"", b"one\n\ntwo"),
            (b"o", b"one\r\nsix\r\ntwo\r\n"),
            (b"two", b"one\ntwo"),
            (b"et", b"one\ntwo\ne"),
            (b"-v.*", b"-v.*\n-vv\n"),
            (b"six\none", b"one\ntwo\nsix\n"),
        ]:
            with self.subTest(string=string, text=text):
                self.assert_as_grep(string, text)

    def test_several_chunks_from_a_pipe(self) -> None:
        self.assert_as_grep(b"ab\xffc", random_lines(LONGEST_LINE + 300_000), "-")

    def test_more_chunks_than_slots_from_a_file(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "lines")
            path.write_bytes(random_lines(4 * LONGEST_LINE + 1000))
            self.assert_as_grep(b"a\r", b"", str(path))

    def test_the_longest_line_without_a_newline(self) -> None:
        self.assert_as_grep(b"x", b"x" * LONGEST_LINE)

    def test_a_line_that_is_too_long(self) -> None:
        result = run([PROGRAM, "x"], b"one\n" + b"x" * LONGEST_LINE + b"\n")
        self.assert_fails(result, b"a line is longer than 4194304 bytes")
        self.assert_fails(result, b"at offset 4 ")

    def test_bad_arguments(self) -> None:
        self.assert_fails(run([PROGRAM]), b"usage")
        self.assert_fails(run([PROGRAM, "a", "b", "c"]), b"usage")
        with tempfile.TemporaryDirectory() as directory:
            self.assert_fails(run([PROGRAM, "a", f"{directory}/absent"]), b"absent': No such file")
            self.assert_fails(run([PROGRAM, "a", directory]), b"Is a directory")

    def test_a_full_disk(self) -> None:
        result = run(["sh", "-c", '"$0" a >/dev/full', PROGRAM], b"a\n")
        self.assert_fails(result, b"'standard output': No space left")


if __name__ == "__main__":
    unittest.main()
