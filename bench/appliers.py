"""Apply the changelog, with a commit for each batch and no upkeep."""

import json
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq

from changelog import BATCHES, ROW
from engine import BUCKET_INDEX, ParkaCommand, SparkWriter

SINK_MIB = 512


def checked(rows: pa.Table, inputs: Path) -> int:
    """Compare every value with the rows that the changes leave, and count them."""
    expected = pq.read_table(inputs / "expected.parquet")
    if not rows.select(ROW.names).cast(ROW).sort_by("id").equals(expected.sort_by("id")):
        raise SystemExit(f"the table's {len(rows)} rows are not the {len(expected)} that the changes leave")
    return len(rows)


class ParkaSink(ParkaCommand):
    """It is told neither the encoding, nor the key, nor the columns."""

    flags = ("--memory", f"{SINK_MIB}MiB")

    def race(self, inputs: Path) -> None:
        size = pq.read_metadata(inputs / "batch_0.parquet").num_rows
        options = ("--from", inputs / "records.jsonl", "--commit-rows", size, "--commit-every", "1h", "--no-maintain")
        self.measure("apply", self.run, "sink", *options)
        self.weigh("at the end")
        actions = [json.loads(line)["action"] for line in self.run("timeline").splitlines()]
        if actions != ["deltacommit"] * BATCHES:
            raise SystemExit(f"the sink was to make {BATCHES} commits, and made {actions}")
        self.answer = checked(pa.Table.from_batches(self.batches()), inputs)


class SparkSink(SparkWriter):
    """It is given the schema, parses only what it needs, and leaves it to Hudi to keep each key's last change."""

    layout: ClassVar[dict[str, str]] = {"hoodie.table.ordering.fields": "offset"}

    def race(self, inputs: Path) -> None:
        batches = [self.spark.read.parquet(str(inputs / f"batch_{number}.parquet")) for number in range(BATCHES)]
        self.apply([batch.limit(1_000) for batch in batches[:3]], self.table + ".warm")
        self.measure("apply", self.apply, batches, self.table)
        self.weigh("at the end")
        self.answer = checked(self.spark.read.format("hudi").load(self.table).select(*ROW.names).toArrow(), inputs)

    def apply(self, batches: list[Any], path: str) -> None:
        from pyspark.sql.pandas.types import from_arrow_schema

        envelope = f"op string, before struct<id: string>, after {from_arrow_schema(ROW).simpleString()}"
        columns = ["coalesce(e.after.id, e.before.id) id", *(f"e.after.{name} {name}" for name in ROW.names[1:])]
        for batch in batches:
            parsed = batch.where("value is not null").selectExpr(f"from_json(string(value), '{envelope}') e", "offset")
            self.write(parsed.selectExpr(*columns, "offset", "e.op = 'd' _hoodie_is_deleted"), "upsert", path)


class SparkBucketSink(SparkSink):
    index = BUCKET_INDEX
