"""A table that two engines write, beside the plain map that both must match."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any, cast

import pyarrow as pa
from hudi import HudiTable
from pyspark.sql import SparkSession

from hudi015 import RemoteSpark
from layout import Layout, Row, spell
from parka_cli import Parka
from spark_engine import Spark

Engine = Parka | Spark
META_COLUMNS = ("_hoodie_commit_time", "_hoodie_record_key", "_hoodie_partition_path")


class SharedTable:
    """Each write goes to the engine given and to the map.

    The map keeps no tombstones, so a test that brings a key back below an ordered delete says what it expects.
    """

    def __init__(self, session: SparkSession, layout: Layout) -> None:
        self.layout = layout
        self.parka = Parka(layout)
        self.spark = Spark(session, layout)
        self.readers = {"Spark": self.spark}
        self.model: dict[str, Row] = {}

    def attach(self, hudi015: Connection) -> None:
        """Let Hudi 0.15 take Spark's turns. Both releases read."""
        self.spark = self.readers["Hudi 0.15"] = cast(Spark, RemoteSpark(hudi015, self.layout))

    def evolve(self, schema: pa.Schema) -> None:
        """Give later input this schema."""
        self.layout = self.parka.layout = replace(self.layout, schema=schema)
        for spark in self.readers.values():
            spark.layout = self.layout
        self.model = {identity: dict.fromkeys(schema.names) | row for identity, row in self.model.items()}

    @property
    def rows(self) -> list[Row]:
        return list(self.model.values())

    def identity(self, row: Row) -> str:
        return spell([row[name] for name in self.layout.identity])

    def wins(self, row: Row) -> bool:
        """A row replaces the stored one unless its ordering value is smaller."""
        stored = self.model.get(self.identity(row))
        return stored is None or self.layout.last_commit_wins or self.rank(row) >= self.rank(stored)

    def rank(self, row: Row) -> list[Any]:
        return [row[name] for name in self.layout.ordering]

    def expect(self, rows: list[Row]) -> None:
        """Upsert into the map alone."""
        for row in sorted(rows, key=self.rank):
            if self.wins(row):
                self.model[self.identity(row)] = dict.fromkeys(self.layout.schema.names) | row

    def upsert(self, engine: Engine, rows: list[Row]) -> None:
        engine.upsert(rows)
        self.expect(rows)

    def create(self, spark: Spark, rows: list[Row]) -> None:
        spark.create(rows)
        self.expect(rows)

    def insert(self, rows: list[Row]) -> None:
        self.parka.write("insert", self.layout.stage(rows))
        self.expect(rows)

    def upsert_partial(self, rows: list[Row], columns: list[str]) -> None:
        self.parka.write("upsert", self.layout.stage(rows, columns), "--partial")
        self.expect([self.model.get(self.identity(row), {}) | {name: row[name] for name in columns} for row in rows])

    def overwrite(self, engine: Engine, rows: list[Row]) -> None:
        def partition(row: Row) -> str:
            return spell([row[name] for name in self.layout.partition])

        engine.overwrite(rows)
        replaced = set(map(partition, rows))
        self.model = {identity: row for identity, row in self.model.items() if partition(row) not in replaced}
        self.expect(rows)

    def delete(self, engine: Engine, rows: list[Row]) -> None:
        engine.delete(rows)
        for row in rows:
            self.model.pop(self.identity(row), None)

    def delete_ordered(self, engine: Engine, rows: list[Row]) -> None:
        engine.delete_ordered(rows)
        for row in filter(self.wins, rows):
            self.model.pop(self.identity(row), None)

    def delete_where(self, engine: Engine, where: str, matches: Callable[[Row], bool]) -> None:
        assert any(map(matches, self.rows)), f"no row has {where}"
        engine.delete_where(where)
        self.model = {identity: row for identity, row in self.model.items() if not matches(row)}

    def hudi_rs_scan(self) -> list[Row]:
        batches = HudiTable(str(self.layout.path)).read()
        return [row for batch in batches for row in pa.record_batch(batch).to_pylist()]

    def assert_rows(self, reader: str, got: list[Row], want: list[Row] | None = None) -> None:
        __tracebackhide__ = True
        have, expected = self.layout.comparable(got), self.layout.comparable(self.rows if want is None else want)
        if have != expected:
            extra = [f"  + {line}" for line in Counter(have) - Counter(expected)]
            missing = [f"  - {line}" for line in Counter(expected) - Counter(have)]
            lines = sorted(extra + missing, key=lambda line: line[4:])[:20]
            raise AssertionError(f"{reader} read {len(have)} rows, the map has {len(expected)}:\n" + "\n".join(lines))

    def check_parka(self, read_optimized: bool = False) -> None:
        """The cheap check, for after Spark's own write."""
        self.assert_rows("Parka", self.parka.scan(read_optimized=read_optimized))

    def check(self, hudi_rs: bool = True, read_optimized: bool = False) -> None:
        """Every reader gives the map's rows, and Parka and Spark give the same meta columns."""
        ours = self.parka.scan(read_optimized=read_optimized)
        for name, spark in self.readers.items():
            theirs = spark.scan(read_optimized=read_optimized)
            self.assert_rows(name, theirs)
            self.assert_rows("Parka", ours)
            differences = sorted(meta_columns(ours) ^ meta_columns(theirs), key=lambda columns: columns[1:])
            assert not differences, f"Parka and {name} differ on meta columns: {differences[:10]}"
        if hudi_rs:
            self.assert_rows("hudi-rs", self.hudi_rs_scan())


def meta_columns(rows: list[Row]) -> set[tuple[str, ...]]:
    return {tuple(row[name] for name in META_COLUMNS) for row in rows}
