"""Draw the headline figures as an SVG for light and dark pages: python chart.py FIGURES.json > chart.svg."""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

PANELS = (
    ("Load 5M rows", "orders", "load"),
    ("Upsert 1,000 rows", "orders", "upsert 1k"),
    ("Upsert 500,000 rows", "orders", "upsert 500k"),
    ("Scan after the upserts", "orders", "scan merged"),
    ("Compact", "orders", "compact"),
    ("Apply 1M Debezium messages", "sink", "apply"),
)
NAMES = {
    "parka": "Parka",
    "lance": "Lance",
    "delta": "delta-rs",
    "spark-bucket": "Spark, buckets",
    "spark": "Spark + Hudi",
}
# Mid tones, which stand out from white and from black.
INK, ACCENT, PEER = "#768390", "#1f8fd6", "#9aa4af"
PANEL_WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE = 410, 105, 225, 21


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{style}>{escape(content)}</text>'


def panel(x: int, y: int, title: str, seconds: dict[str, float]) -> Iterator[str]:
    yield text(x, y, title, ' font-size="15" font-weight="600"')
    for line, (name, value) in enumerate(seconds.items(), 1):
        baseline, length = y + line * LINE, round(max(1.5, LONGEST_BAR * value / max(seconds.values())), 1)
        colour, style = (ACCENT, f' fill="{ACCENT}" font-weight="600"') if name == "parka" else (PEER, "")
        yield text(x, baseline, NAMES[name], style)
        yield f'<rect x="{x + LABEL_WIDTH}" y="{baseline - 12}" width="{length}" height="14" fill="{colour}"/>'
        yield text(x + LABEL_WIDTH + length + 6, baseline, f"{value:.{(value < 1) + (value < 10)}f} s", style)


def chart(figures: dict[str, Any]) -> str:
    panels = []
    for title, suite, step in PANELS:
        if suite not in figures:
            continue
        if figures[suite]["faults"] or figures[suite]["scale"] != 1:
            raise SystemExit(f"the run of {suite} has faults, or is not of the full size")
        timed = {name: result["seconds"] for name, result in figures[suite]["results"].items()}
        panels.append((title, {name: timed[name][step] for name in NAMES if step in timed.get(name, ())}))
    shapes: list[str] = []
    y = 20
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, (title, seconds) in enumerate(pair):
            shapes += panel(4 + column * PANEL_WIDTH, y, title, seconds)
        y += (max(len(seconds) for _, seconds in pair) + 2) * LINE
    shapes.append(
        text(4, y - 8, f"Shorter is faster, and each panel has its own scale. {figures['orders']['machine']}.")
    )
    width = 2 * PANEL_WIDTH
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" viewBox="0 0 {width} {y}" role="img"'
        f' font-family="system-ui, sans-serif" font-size="13" fill="{INK}">\n'
        "<title>Seconds that Parka and its peers take</title>\n" + "\n".join(shapes) + "\n</svg>"
    )


if __name__ == "__main__":
    print(chart(json.loads(Path(sys.argv[1]).read_text())))
