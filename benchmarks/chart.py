"""Draws the manual's chart from what benchmarks/run left in DIR: chart.py DIR > speed.svg"""

import json
import sys
from pathlib import Path
from xml.sax.saxutils import escape

# Each group is a program, its case, a heading, and the counters to show with their labels.
GROUPS = [
    (
        "pageable",
        "pageable/1024MiB",
        "Pageable memory",
        {
            "serial": "cudaMemcpy, kernel, cudaMemcpy",
            "hand_staged": "Staged by hand, best of a sweep",
            "sluice_first": "sluice, first run, with build",
            "sluice": "sluice",
        },
    ),
    (
        "pinned",
        "balanced/1024MiB",
        "Pinned memory",
        {
            "serial": "Copy, kernel, copy",
            "textbook": "Four chunks on four streams",
            "hand_tuned": "Tuned by hand, best of a sweep",
            "sluice": "sluice",
            "hand_mapped": "Mapped by hand",
            "sluice_tuned": "sluice, after tune",
        },
    ),
]

WIDTH, LEFT, ROW = 780, 260, 24
INK, OURS, THEIRS = "#7d8590", "#2f81f7", "#9aa4af"  # Legible on light and dark pages.


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(folder: Path) -> str:
    rows: list[tuple[str, float | None]] = []
    gpu = ""
    for program, case, heading, labels in GROUPS:
        results = json.loads((folder / f"{program}_benchmark.json").read_text())
        gpu = results["context"]["gpu"]
        found = next(each for each in results["benchmarks"] if each["name"].startswith(case))
        rows.append((heading, None))
        rows.extend((label, found[f"{name}_ms"]) for name, label in labels.items())

    scale = (WIDTH - LEFT - 70) / max(ms or 0 for _, ms in rows)
    parts = [text(0, 16, f"1 GiB in and 1 GiB out on an {gpu}; shorter is faster")]
    y = 20
    for label, ms in rows:
        y += ROW if ms is not None else ROW + 10
        if ms is None:
            parts.append(text(0, y, label, 'font-weight="bold"'))
            continue
        colour = OURS if label.startswith("sluice") else THEIRS
        parts.append(text(LEFT - 10, y, label, 'text-anchor="end"'))
        parts.append(
            f'<rect x="{LEFT}" y="{y - 13}" width="{ms * scale:.1f}" height="17" fill="{colour}"/>'
        )
        parts.append(text(LEFT + ms * scale + 6, y, f"{ms:.1f} ms"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 12}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(draw(Path(sys.argv[1])))
