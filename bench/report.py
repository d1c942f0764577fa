"""Print saved figures: python report.py FIGURES.json."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from engine import Result
from targets import Verdict


class Figures(TypedDict):
    """One suite's run. Its ratios count only if it has no faults."""

    title: str
    scale: float
    started: str
    machine: str
    results: dict[str, Result]
    targets: list[Verdict]
    faults: list[str]


def print_table(title: str, columns: Mapping[str, Mapping[str, float]], digits: int, unit: int = 1) -> None:
    print(f"\n{title:24}" + "".join(f"{name:>14}" for name in columns))
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        cells = (f"{column[row] / unit:.{digits}f}" if row in column else "-" for column in columns.values())
        print(f"{row:24}" + "".join(f"{cell:>14}" for cell in cells))


def print_figures(suite: str, figures: Figures) -> None:
    scale = "" if figures["scale"] == 1 else f", at {figures['scale']:g} of that size"
    print(f"\n== {suite}: {figures['title']}{scale}")
    results = figures["results"]
    seconds = {name: result["seconds"] for name, result in results.items()}
    print_table("seconds", seconds, 3)
    if len(seconds) > 1:
        (first, base), *others = seconds.items()
        ratios = {name: {step: times[step] / base[step] for step in base if step in times} for name, times in others}
        print_table(f"time / {first}'s", ratios, 2)
    print_table("peak RSS, MiB", {name: result["memory"] for name, result in results.items()}, 0, 1 << 20)
    print_table("on disk, MiB", {name: result["disk"] for name, result in results.items()}, 1, 1 << 20)
    print()
    for verdict in figures["targets"]:
        word = {True: "holds", False: "MISSED", None: "unjudged"}[verdict["holds"]]
        print(f"{word:10}{verdict['target']:64}{verdict['found']}".rstrip())
    for fault in figures["faults"]:
        print(f"{'FAULT':10}{fault}")
    answered = [name for name, result in results.items() if result["answer"] is not None]
    if len(answered) > 1 and not figures["faults"]:
        print(f"{'equal':10}the results of {', '.join(answered)}")
    sys.stdout.flush()


if __name__ == "__main__":
    for name, saved in json.loads(Path(sys.argv[1]).read_text()).items():
        print_figures(name, saved)
