"""Tries many cases in one run of nvcc, which has no precompiled headers.

    check_together.py FILE[:CASE]... -- NVCC FLAGS...

Files without a case must compile. Each case must give exactly one error, as in check.cmake. It
gets a namespace with tags of its own, so its diagnostic is no other case's, and cannot be hidden
by a compiler that reports each instantiation once.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

COMMON = Path(__file__).with_name("common.hpp")
HEAD = re.compile(r"^#(?:include|pragma once).*\n", re.MULTILINE)


def in_namespace(file: Path, case: str) -> str:
    text = HEAD.sub("\n", COMMON.read_text() + f'#line 1 "{file}"\n' + file.read_text())
    name = case or file.stem
    return f"#define BREAK_{case}\nnamespace in_{name} {{\n{text}}}\n#undef BREAK_{case}\n"


def is_reported(file: Path, case: str, error: str) -> bool:
    (expected,) = re.findall(rf"BREAK_{case}\)? +// (.*)", file.read_text())
    wanted = expected.replace(" ", "")
    first_lines = re.sub(r"sluice::|diagnostics::| ", "", error[:1500])
    with_own_tags = first_lines.replace(f"in_{case}::", "")
    # nvcc prints `name<Parameter> [with Parameter=tag]` first, and the whole type a line later.
    return wanted in with_own_tags and wanted not in first_lines


def main() -> None:
    split = sys.argv.index("--")
    parts = [argument.partition(":") for argument in sys.argv[1:split]]
    cases = [(Path(file), case) for file, _, case in parts]
    texts = [path.read_text() for path in (COMMON, *{file for file, _ in cases})]
    includes = [line for text in texts for line in HEAD.findall(text) if "<" in line]

    with tempfile.NamedTemporaryFile("w", suffix=".cu") as source:
        source.write("".join(includes + [in_namespace(*case) for case in cases]))
        source.flush()
        command = [*sys.argv[split + 1 :], source.name]
        result = subprocess.run(command, capture_output=True, text=True, check=False)

    errors = re.split(r"^(?=.*error: )", result.stderr, flags=re.MULTILINE)[1:]
    broken = [(file, case) for file, case in cases if case]
    missing = [case for file, case in broken if not any(is_reported(file, case, e) for e in errors)]
    if missing or len(errors) != len(broken) or (result.returncode == 0) != (not broken):
        sys.exit(f"{result.stderr}{len(errors)} errors, not {len(broken)}; unreported: {missing}")


if __name__ == "__main__":
    main()
