"""Parka, driven through its command line as a user would."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa

from layout import Layout, Row


class ParkaError(Exception):
    def __init__(self, done: subprocess.CompletedProcess[bytes]) -> None:
        self.code, self.message = done.returncode, done.stderr.decode().strip()
        super().__init__(f"{' '.join(done.args)}\nexit {self.code}: {self.message}")


def command(*args: object) -> list[str]:
    if "PARKA" not in os.environ:
        raise RuntimeError("PARKA must name the parka binary; interop/run builds one and sets it")
    return [os.environ["PARKA"], *map(str, args)]


def run(*args: object) -> bytes:
    done = subprocess.run(command(*args), capture_output=True, stdin=subprocess.DEVNULL, timeout=300, check=False)
    if done.returncode:
        raise ParkaError(done)
    return done.stdout


def arrow(*args: object) -> pa.Table:
    """Run a command that gives rows."""
    return pa.ipc.open_stream(run(*args, "--format", "arrow")).read_all()


def json_lines(*args: object) -> list[Row]:
    return [json.loads(line) for line in run(*args, "--format", "jsonl").splitlines()]


class Parka:
    """One table. Its first write creates it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def creation_flags(self) -> list[str]:
        layout = self.layout
        flags = {
            "--key": ",".join(layout.key),
            "--ordering": ",".join(layout.ordering),
            "--partition-by": ",".join(layout.partition),
            "--type": layout.kind,
            "--table-version": str(layout.version),
            "--index": layout.index,
            "--base-format": layout.base_format,
            "--vector-columns": ",".join(f"{name}:{v.dimension}:{v.element}" for name, v in layout.vectors.items()),
            "--variant-columns": ",".join(layout.variants),
        }
        settings = [f"--set={key}={value}" for key, value in layout.settings.items()]
        if layout.metadata:
            settings.append("--set=hoodie.metadata.enable=true")
        return [f"{flag}={value}" for flag, value in flags.items() if value] + settings

    def write(self, verb: str, *args: object) -> dict[str, Any]:
        flags = [] if self.layout.path.exists() else self.creation_flags()
        result: dict[str, Any] = json.loads(run(verb, self.layout.path, *args, *flags, "--json", "--no-maintain"))
        return result

    def adopt(self, *flags: str) -> None:
        """Say no more than the table cannot show."""
        index = [f"--index={self.layout.index}"] if self.layout.index.startswith("bucket") else []
        run("adopt", self.layout.path, "--timeline-zone=UTC", *index, *flags)

    def overwrite(self, rows: list[Row]) -> None:
        self.write("overwrite", self.layout.stage(rows))

    def upsert(self, rows: list[Row]) -> None:
        self.write("upsert", self.layout.stage(rows))

    def delete(self, rows: list[Row]) -> None:
        self.write("delete", self.layout.stage(rows, self.layout.identity))

    def delete_ordered(self, rows: list[Row]) -> None:
        self.write("delete", self.layout.stage(rows, dict.fromkeys(self.layout.identity + self.layout.ordering)))

    def delete_where(self, where: str) -> None:
        self.write("delete", "--where", where)

    def plan_compaction(self) -> None:
        self.write("compact", "--plan")

    def execute_plans(self) -> None:
        self.write("compact", "--pending-only")

    def compact(self) -> None:
        self.write("compact")

    def scan(self, where: str = "", read_optimized: bool = False) -> list[Row]:
        flags = (["--where", where] if where else []) + (["--read-optimized"] if read_optimized else [])
        rows: list[Row] = arrow("scan", self.layout.path, "--meta", *flags).to_pylist()
        for column in self.layout.variants:
            # Arrow tells SQL null from JSON null, and JSON Lines gives the value.
            lines = run("scan", self.layout.path, *flags, "--columns", f"id,{column}", "--format", "jsonl")
            texts = {
                json.loads(line)["id"]: line.decode().split(f'"{column}":', 1)[1][:-1] for line in lines.splitlines()
            }
            for row in rows:
                row[column] = None if row[column] is None else texts[row["id"]]
        return rows

    def base_files(self) -> list[Path]:
        return [Path(row["base_file"]) for row in json_lines("files", self.layout.path)]
