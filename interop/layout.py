"""What a test says about a table, and the form in which engines' rows are compared."""

import json
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

Row = dict[str, Any]
# Hudi's column for a row that is a delete and competes on its ordering value.
DELETED = "_hoodie_is_deleted"
INSTANT_FILE = re.compile(r"(\d{17})(?:_(\d{17}))?\.([a-z]+)(\.(?:requested|inflight))?")


class Vector(NamedTuple):
    dimension: int
    element: str = "float"


class Instant(NamedTuple):
    requested: str
    completed: str
    action: str


@dataclass(frozen=True)
class Layout:
    """In `schema`, a vector is a list and a variant is a string of JSON."""

    path: Path
    schema: pa.Schema
    key: tuple[str, ...] = ("id",)
    ordering: tuple[str, ...] = ("ts",)
    partition: tuple[str, ...] = ("region",)
    kind: str = "mor"
    version: int = 9
    index: str = "global"
    metadata: bool = False
    # Between commits, that is. Within a batch the ordering columns still decide.
    last_commit_wins: bool = False
    base_format: str = "parquet"
    vectors: dict[str, Vector] = field(default_factory=dict)
    variants: tuple[str, ...] = ()
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> tuple[str, ...]:
        """The columns that tell rows apart."""
        return self.key if self.index == "global" else tuple(dict.fromkeys(self.key + self.partition))

    def stage(self, rows: Iterable[Row], columns: Iterable[str] | None = None) -> Path:
        """Save rows as a new Parquet file beside the table. Both engines take their input this way."""
        folder = self.path.with_name(self.path.name + "-inputs")
        folder.mkdir(exist_ok=True)
        file = folder / f"{uuid.uuid4()}.parquet"
        batch = pa.Table.from_pylist(list(rows), self.schema)
        pq.write_table(batch.select(list(columns or self.schema.names)), file)
        return file

    def instants(self) -> list[Instant]:
        """The active timeline without savepoints, from its file names. A pending instant has no completion time."""
        found: dict[str, Instant] = {}
        for file in (self.path / ".hoodie" / ("" if self.version == 6 else "timeline")).iterdir():
            if (name := INSTANT_FILE.fullmatch(file.name)) and name[3] != "savepoint":
                if name[4] or name[3] == "inflight":
                    found.setdefault(name[1], Instant(name[1], "", name[3]))
                else:
                    found[name[1]] = Instant(name[1], name[2] or name[1], name[3])
        return sorted(found.values())

    def last_commit(self) -> str:
        return max(each.requested for each in self.instants() if each.completed and each.action.endswith("commit"))

    def properties(self) -> dict[str, str]:
        lines = (self.path / ".hoodie" / "hoodie.properties").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))

    def indexes(self) -> set[str]:
        """The live partitions of the metadata table."""
        return set(self.properties().get("hoodie.table.metadata.partitions", "").split(",")) - {""}

    def pending(self) -> list[str]:
        return [instant.requested for instant in self.instants() if not instant.completed]

    def data_files(self, pattern: str = "*") -> list[Path]:
        """Base and log files on disk, committed or not."""
        return sorted(
            file
            for file in self.path.rglob(pattern)
            if ".hoodie" not in file.relative_to(self.path).parts
            and re.search(r"\.(parquet|lance|log\.\d+_[\d-]+)$", file.name)
        )

    def comparable(self, rows: Iterable[Row]) -> list[str]:
        """One line a row, sorted, so that a duplicate or a difference shows in a list comparison."""
        return sorted(
            " ".join(f"{name}={self._spell(name, row[name])}" for name in self.schema.names if name in row)
            for row in rows
        )

    def _spell(self, column: str, value: Any) -> str:
        if column in self.variants and value is not None:
            return "variant " + spell(json.loads(value, parse_float=Decimal, parse_int=Decimal), exact=False)
        return spell(value)


def spell(value: Any, exact: bool = True) -> str:
    """Text that is equal for equal values, NaN included, whatever the order of a map's entries.

    Unless exact, numbers are equal by value alone, as they are in JSON.
    """
    match value:
        case dict():
            return "{" + ", ".join(f"{key!r}: {spell(item, exact)}" for key, item in sorted(value.items())) + "}"
        case [tuple(), *_]:
            return spell(dict(value), exact)
        case list():
            return "[" + ", ".join(spell(item, exact) for item in value) + "]"
        case Decimal() if not exact:
            return "/".join(map(str, value.as_integer_ratio()))
        case _ if hasattr(value, "isoformat"):
            return str(value.isoformat())
    return repr(value)
