"""Holds the source tree and the manual to their rules: check_layout.py"""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include" / "sluice"

# A room includes only itself and the rooms before it.
ROOMS = ["support", "plan", "backend", "resource", "declare", "trace", "exec"]
ROOMS += ["pipeline", "loop", "dag", "io", "interop"]
FRONT_ENDS = {"pipeline", "loop", "dag"}

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def may_include(room: str, other: str) -> bool:
    if other not in ROOMS or (room != other and {room, other} <= FRONT_ENDS):
        return False
    return ROOMS.index(other) <= ROOMS.index(room)


def squeezed(code: str) -> str:
    return "\n" + "\n".join(line.strip() for line in code.strip().splitlines()) + "\n"


def public_names() -> set[str]:
    """What the headers declare at the top level of namespace sluice."""
    block = re.compile(
        r"^namespace sluice(?:::inline SLUICE_ABI)? \{$(.*?)^\} // namespace", re.DOTALL | re.MULTILINE
    )
    declaration = re.compile(
        r"^(?:(?:class|struct|enum class|using) (?:\[\[\w+\]\] )?(\w+)(?![\w<])"
        r"|inline constexpr [\w:]+ (\w+)|(?!template|(?:inline )?namespace)(?:\w[^(\n]* )?(\w+)\()",
        re.MULTILINE,
    )
    return {
        "".join(groups)
        for header in HEADERS.rglob("*.hpp")
        for text in block.findall(header.read_text())
        for groups in declaration.findall(text)
    }


class PublicNames(unittest.TestCase):
    def assert_all_in(self, paths: list[Path], prefix: str) -> None:
        text = "".join(path.read_text() for path in paths)
        names = public_names()
        self.assertLessEqual({"pipeline", "transform", "replay", "native_stream"}, names)
        self.assertEqual([n for n in sorted(names) if not re.search(rf"{prefix}{n}\b", text)], [])

    def test_each_is_used_by_the_api_test(self) -> None:
        # The names that need Thrust, CUB or CCCL are used where those are compiled anyway.
        tests = [*(ROOT / "tests" / "api").iterdir(), *(ROOT / "tests" / "interop").iterdir()]
        self.assert_all_in(tests, "sluice::")

    def test_each_is_in_the_manual(self) -> None:
        self.assert_all_in(PAGES, r"\b")


class Rooms(unittest.TestCase):
    def test_includes_point_up(self) -> None:
        headers = list(HEADERS.glob("*/**/*.hpp"))
        self.assertGreater(len(headers), len(ROOMS))
        for header in headers:
            room = header.relative_to(HEADERS).parts[0]
            for other in re.findall(r"#include <sluice/([^/>]+)", header.read_text()):
                self.assertTrue(may_include(room, other), f"{header} includes {other}")

    def test_only_back_ends_know_the_vendor(self) -> None:
        vendor = re.compile(r"SLUICE_HOST_BACKEND|__CUDACC__|\bcu(da)?[A-Z]\w+\(|#include <cuda")
        for header in HEADERS.rglob("*.hpp"):
            if header.relative_to(HEADERS).parts[0] not in ("backend", "interop"):
                self.assertIsNone(vendor.search(re.sub("//.*", "", header.read_text())), header)


class Manual(unittest.TestCase):
    def test_every_code_block_is_part_of_a_compiled_file(self) -> None:
        sources = [
            squeezed(path.read_text())
            for folder in ("examples", "tests")
            for path in (ROOT / folder).rglob("*")
            if path.suffix in (".cu", ".cpp", ".hpp")
        ]
        for page in PAGES:
            for block in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL):
                with self.subTest(page=page.name, block=block[:60]):
                    self.assertTrue(any(squeezed(block) in source for source in sources))

    def test_the_readme_shows_the_first_example_whole(self) -> None:
        program = (ROOT / "examples" / "first_pipeline.cu").read_text()
        self.assertTrue(program in PAGES[0].read_text())

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
            for target in re.findall(r"\]\((?!https:)([^)#]+)", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")

    def test_every_diagnostic_has_its_remedy(self) -> None:
        manual = (ROOT / "docs" / "proof.md").read_text()
        source = (HEADERS / "declare" / "diagnostics.hpp").read_text()
        names = re.findall(r"struct (\w+) \{", source)
        self.assertIn("missing_wait", names)
        self.assertEqual([name for name in names if f"`{name}" not in manual], [])


if __name__ == "__main__":
    unittest.main()
