"""The snippets of docs/engines.md, and the table that they read."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from layout import Row
from parka_cli import command, run

PAGE = (Path(__file__).parent.parent / "docs" / "engines.md").read_text()
SNIPPETS: dict[str, str] = dict(
    re.findall(r"^<!-- snippet: (\S+) -->\n```\w*\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
)
# DuckDB would download extensions, and Daft would report its use.
PROLOGUE = """
import os
os.environ["DO_NOT_TRACK"] = "true"
if {duckdb}:
    import duckdb
    duckdb.execute("set autoinstall_known_extensions = false; set timezone = 'UTC'")
"""


def snippet(name: str, replacements: dict[str, str] | None = None) -> str:
    """Only servers' addresses and keys are replaced."""
    text = SNIPPETS[name]
    for old, new in (replacements or {}).items():
        if old not in text:
            raise ValueError(f"snippet {name} lacks {old}")
        text = text.replace(old, new)
    return text


class Trips:
    """A folder with trips.jsonl, in which snippets run, and the rows that its table must have."""

    def __init__(self, folder: Path, location: str = "") -> None:
        self.folder, self.location = folder, location or str(folder / "lake" / "trips")
        self.rows = {
            n: {"id": n, "city": ("Oslo", "Lima", "Rome")[n % 3], "fare": n * 10, "note": "new"} for n in range(12)
        }
        self.stage(list(self.rows.values()))
        (folder / "bin").mkdir()
        (folder / "bin" / "parka").symlink_to(command()[0])

    def stage(self, rows: list[Row]) -> Path:
        file = self.folder / "trips.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return file

    def create(self, *flags: str) -> None:
        self.upsert(list(self.rows.values()), "--key=id", "--partition-by=city", *flags)

    def upsert(self, rows: list[Row], *flags: str) -> None:
        run("upsert", self.location, self.stage(rows), *flags)
        self.rows |= {row["id"]: row for row in rows}

    def change(self) -> None:
        """Update, move and delete rows, empty a partition, and add a column and a partition with only nulls."""
        self.upsert([self.rows[0] | {"fare": -1}, self.rows[1] | {"city": "Oslo", "note": None}])
        run("delete", self.location, "--where", "id = 3 or city = 'Rome'")
        self.rows = {n: row for n, row in self.rows.items() if n != 3 and row["city"] != "Rome"}
        self.upsert([self.rows[4] | {"tip": 2.5}, {"id": 20, "city": "Bern"}])

    def assert_rows(self, got: list[Row]) -> None:
        def tuples(rows: Any) -> list[tuple[Any, ...]]:
            return sorted(tuple(row.get(name) for name in ("id", "city", "fare", "note", "tip")) for row in rows)

        if (have := tuples(got)) != (want := tuples(self.rows.values())):
            raise AssertionError(f"got  {have}\nwant {want}")

    def readers(self) -> set[str]:
        return {
            each["name"] for each in json.loads(run("describe", self.location, "--json"))["engines"] if each["readable"]
        }

    def shell(self, script: str) -> str:
        """Fail on a warning too."""
        path = os.pathsep.join([str(self.folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        if done.returncode or re.search("^warning:", done.stderr, re.MULTILINE):
            raise RuntimeError(f"{script}\nexit {done.returncode}: {done.stderr}")
        return done.stdout

    def python(self, code: str, result: str, launch: str = "python report.py") -> Any:
        """Run code as report.py in a process of its own, and return the value of an expression after it."""
        epilogue = f"\nimport pickle\nwith open('result', 'wb') as file:\n    pickle.dump(({result}), file)\n"
        (self.folder / "report.py").write_text(PROLOGUE.format(duckdb="duckdb" in code) + code + epilogue)
        self.shell(launch)
        return pickle.loads((self.folder / "result").read_bytes())
