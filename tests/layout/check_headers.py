"""Compiles each header on its own, and in unfriendly settings: check_headers.py [TEST...]"""

import os
import re
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from sources import ENTRY_HEADERS, HEADERS, ROOT, code_of

COMMON = ["-std=c++20", f"-I{ROOT / 'include'}"]
HOST = [*COMMON, "-DSLUICE_HOST_BACKEND", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
GCC = ["g++", *HOST, "-fsyntax-only", "-xc++"]
CLANG = ["clang++", *HOST, "-fsyntax-only", "-xc++"]
NVCC = [os.environ.get("CUDACXX", "nvcc"), *COMMON, "--extended-lambda", "-Werror=all-warnings"]
NVCC += ["-Xcompiler=-Wall,-Wextra", "-o", os.devnull]

NEEDS_TOOLKIT = re.compile(r"detail/backend/(cuda|gpu|hip)|interop/(detail/)?(thrust|cccl)")

QT = "slots signals emit foreach forever"
WINDOWS = """min max near far small hyper pascal cdecl interface IN OUT OPTIONAL ERROR CONST DELETE
    VOID TRUE FALSE NEAR FAR ABSOLUTE RELATIVE TRANSPARENT OPAQUE INFINITE IGNORE DIFFERENCE STRICT
    PURE THIS CALLBACK NO_ERROR Yield GetObject GetMessage CreateEvent CopyMemory"""
X11 = """None Status Bool Success True False Always Complex Convex Above Below Opposite Expose
    KeyPress FocusIn FocusOut CurrentTime BadValue BadAlloc Unsorted InputOnly InputOutput"""
MACROS = f"{QT} {WINDOWS} {X11}".split()


def compile_text(command: list[str], text: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cu") as source:
        source.write(text)
        source.flush()
        return subprocess.run([*command, source.name], capture_output=True, text=True, check=False)


def including(*headers: str) -> str:
    return "".join(f"#include <sluice/{header}>\n" for header in headers)


def among_macros(header: str) -> str:
    """Any use of a macro is an error, and each must be as it was after the header."""
    before = "".join(f"#define {name} )(\n" for name in MACROS)
    after = "".join(f'#ifndef {name}\n#error "{name} is gone"\n#endif\n' for name in MACROS)
    return before + including(header) + after


@cache
def included_by(header: str) -> frozenset[str]:
    """What a header includes whatever the settings, directly or not."""
    always = re.sub(r"^#if.*?^#endif", "", code_of(header), flags=re.DOTALL | re.MULTILINE)
    direct = re.findall(r"#include <sluice/(.*)>", always)
    return frozenset(direct).union(*map(included_by, direct))


def chains_of(headers: list[str]) -> list[list[str]]:
    """The fewest lists in which each header includes all those before it.

    A file that includes such a list in order shows each header nothing that it would not see on its
    own, so one compilation checks them all. The lists come from a maximum bipartite matching.
    """
    follower: dict[str, str] = {}

    def attach(header: str, tried: set[str]) -> bool:
        for earlier in sorted(included_by(header).intersection(headers)):
            if earlier not in tried:
                tried.add(earlier)
                if earlier not in follower or attach(follower[earlier], tried):
                    follower[earlier] = header
                    return True
        return False

    chains = [[header] for header in headers if not attach(header, set())]
    for chain in chains:
        while chain[-1] in follower:
            chain.append(follower[chain[-1]])
    return chains


class Headers(unittest.TestCase):
    def assert_compiles(self, command: list[str], text: str) -> None:
        result = compile_text(command, text)
        self.assertEqual(result.returncode, 0, result.stderr[:3000])

    def assert_one_error(self, command: list[str], header: str, cause: str) -> None:
        output = compile_text(command, including(header)).stderr
        errors = re.findall(r"error: .*", output)
        self.assertEqual(len(errors), 1, output[:3000])
        self.assertIn(cause, errors[0])


class Inner(Headers):
    def test_each_compiles_on_its_own(self) -> None:
        inner = [h for h in HEADERS if h not in ENTRY_HEADERS and not NEEDS_TOOLKIT.match(h)]
        chains = chains_of(inner)
        self.assertCountEqual([header for chain in chains for header in chain], inner)
        for chain in chains:
            with self.subTest(last=chain[-1]):
                # Otherwise the entry points would be inline functions without a definition.
                self.assert_compiles([*GCC, "-DSLUICE_SEPARATE_COMPILATION"], including(*chain))

    def test_assembly_works_in_intel_syntax(self) -> None:
        source = Path(__file__).with_name("assembly.cpp")
        for compiler in ("g++", "clang++"):
            with self.subTest(compiler), tempfile.TemporaryDirectory() as work:
                program = f"{work}/assembly"
                subprocess.run([compiler, *HOST, "-masm=intel", source, "-o", program], check=True)
                subprocess.run([program], check=True)


class Entry(Headers):
    def test_each_compiles_among_the_macros_of_qt_windows_and_x11(self) -> None:
        headers = [header for header in ENTRY_HEADERS if not NEEDS_TOOLKIT.match(header)]
        for header in headers:
            with self.subTest(header):
                self.assert_compiles(GCC, among_macros(header))
        self.assert_compiles(CLANG, among_macros("sluice.hpp") + including(*headers))

    def test_each_asks_for_what_it_needs(self) -> None:
        for command in (GCC, CLANG):
            for header in ENTRY_HEADERS:
                with self.subTest(compiler=command[0], header=header):
                    self.assert_one_error([*command, "-std=c++17"], header, "C++20")
                    self.assert_one_error([*command, "-fno-exceptions"], header, "exceptions")


class EntryWithNvcc(Headers):
    def test_each_compiles_among_the_macros_of_qt_windows_and_x11(self) -> None:
        for header in ENTRY_HEADERS:
            with self.subTest(header):
                # Both of nvcc's passes, which see different definitions.
                self.assert_compiles([*NVCC, "--cuda"], among_macros(header))
        # The host compiler may yet reject what nvcc makes of a header.
        self.assert_compiles([*NVCC, "-c"], "".join(map(among_macros, ENTRY_HEADERS)))

    def test_each_asks_for_what_it_needs(self) -> None:
        command = [*NVCC, "-c"]
        old = [flag.replace("c++20", "c++17") for flag in command]
        for header in ENTRY_HEADERS:
            with self.subTest(header):
                self.assert_one_error(old, header, "C++20")
                self.assert_one_error([*command, "-Xcompiler=-fno-exceptions"], header, "exceptions")


if __name__ == "__main__":
    unittest.main()
