"""The plain table that most tests use, and seeded changes to it."""

import random
from collections.abc import Callable, Iterable
from itertools import count

import pyarrow as pa

from layout import DELETED, Row
from shared_table import SharedTable

SCHEMA = pa.schema(
    {"id": pa.string(), "ts": pa.int64(), "amount": pa.int32(), "note": pa.string(), "region": pa.string()}
)
WITH_DELETE_FLAG = SCHEMA.append(pa.field(DELETED, pa.bool_()))
REGIONS = ("north", "south")
serial = count()


def order(number: int, ts: object, **columns: object) -> Row:
    """No two rows have the same note, so it shows which version a reader chose."""
    row = {"id": f"k{number:03}", "ts": ts, "amount": number % 7, "region": REGIONS[number % 2]}
    return row | {"note": f"v{next(serial)}"} | columns


def orders(numbers: Iterable[int], ts: object, **columns: object) -> list[Row]:
    return [order(number, ts, **columns) for number in numbers]


class History:
    """Draws each batch from the table's rows as they stand."""

    def __init__(self, table: SharedTable, seed: int) -> None:
        self.table, self.rng = table, random.Random(seed)
        self.clock, self.numbers = count(100, 100), count()
        self.seen: dict[str, Row] = {}

    def new(self, size: int) -> list[Row]:
        return orders((next(self.numbers) for _ in range(size)), next(self.clock))

    def live(self, size: int) -> list[Row]:
        """Stored rows of the usual regions, no two with one key."""
        stored = {row["id"]: row for row in self.table.rows if row["region"] in REGIONS}
        self.seen |= stored
        return self.rng.sample(list(stored.values()), size)

    def revised(self, row: Row, ts: int, move: bool = False) -> Row:
        region = REGIONS[REGIONS.index(row["region"]) - move]
        return row | {"ts": ts, "region": region, "amount": self.rng.randrange(7), "note": f"v{next(serial)}"}

    def changes(self) -> list[Row]:
        """Newer, late and tied rows, in place and in the other partition; a repeated key; new and returning keys."""
        now, live = next(self.clock), iter(self.live(13))
        rows = []
        for move in (False, True):
            rows += [self.revised(next(live), now, move) for _ in range(2)]
            for offset in (-1, -1, 0, 0):
                stored = next(live)
                rows.append(self.revised(stored, stored["ts"] + offset, move))
        repeated = next(live)
        rows += [self.revised(repeated, now + 1), self.revised(repeated, now)]
        present = {row["id"] for row in self.table.rows}
        gone = [row for key, row in self.seen.items() if key not in present]
        returning = self.rng.sample(gone, min(len(gone), 4))
        rows += [self.revised(row, now, move=position % 2 == 1) for position, row in enumerate(returning)]
        return self.unambiguous(rows, now) + self.new(4)

    def unambiguous(self, rows: list[Row], now: int) -> list[Row]:
        """Where keys are per partition, a moved row may be a deleted one returning: lift it above any tombstone."""
        return [row if self.table.identity(row) in self.table.model else row | {"ts": now} for row in rows]

    def ordered_deletes(self) -> list[Row]:
        """Two each that are late, tied and newer."""
        return [row | {"ts": row["ts"] + position % 3 - 1} for position, row in enumerate(self.live(6))]


def with_columns(columns: dict[str, pa.DataType]) -> pa.Schema:
    return pa.schema([*SCHEMA, *pa.schema(columns)])


def lance_index(kind: str) -> str:
    """Hudi 1.2.1's global index garbles the rows of a merge-on-read Lance table, its own included."""
    return "partition" if kind == "mor" else "global"


def relay(table: SharedTable, rows: Callable[[range, int], list[Row]], hudi_rs: bool = True) -> None:
    """Pass rows through every path: each engine's base files and logs, rewritten and compacted by the other."""
    table.upsert(table.parka, rows(range(40), 10))
    table.upsert(table.parka, rows(range(0, 44, 3), 20) + rows(range(1, 40, 9), 5))
    table.delete(table.parka, rows(range(2, 40, 11), 20))
    table.check(hudi_rs)
    table.upsert(table.spark, rows(range(0, 50, 5), 30))
    table.check_parka()
    table.upsert(table.parka, rows(range(1, 50, 4), 40))
    table.parka.compact()
    table.check(hudi_rs, read_optimized=True)
    if table.layout.kind == "mor":
        table.upsert(table.parka, rows(range(0, 50, 7), 50))
        table.delete(table.parka, rows(range(3, 40, 13), 50))
        table.spark.compact()
        table.check_parka()
        table.upsert(table.parka, rows(range(0, 50, 9), 60))
        table.parka.compact()
        table.check(hudi_rs, read_optimized=True)
