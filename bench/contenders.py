"""The engines that load, upsert, scan and compact a table of orders."""

import os
from abc import abstractmethod
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine import BUCKET_INDEX, Engine, ParkaCommand, SparkWriter
from workload import batch_files


class Contender(Engine):
    """An upsert's time is the median over the batches of its size. `prepare` is not timed."""

    compacts = True

    def race(self, inputs: Path) -> None:
        self.warm_up(inputs)
        self.measure("load", self.load, self.prepare(inputs / "orders.parquet"))
        self.weigh("after the load")
        for size, file in batch_files(inputs):
            self.measure(f"upsert {size}", self.upsert, self.prepare(file))
        self.read("scan merged")
        if self.compacts:
            self.measure("compact", self.compact)
        self.read("scan compacted")
        self.weigh("at the end")

    def read(self, step: str) -> None:
        for reader in (self, *self.guests.values()):
            assert isinstance(reader, Contender | HudiRs)
            found = reader.measure(step, reader.scan)
            if reader.answer not in (None, found):
                raise SystemExit(f"compaction changed the rows: {reader.answer} became {found}")
            reader.answer = found

    def warm_up(self, inputs: Path) -> None:
        """Take a small batch through every step, in another table."""
        table, self.table = self.table, self.table + ".warm"
        rows = self.prepare(batch_files(inputs)[0][1])
        self.load(rows)
        self.upsert(rows)
        self.upsert(rows)
        self.scan()
        self.table = table

    def prepare(self, file: Path) -> Any:
        return pq.read_table(file)

    @abstractmethod
    def load(self, rows: Any) -> None: ...

    @abstractmethod
    def upsert(self, rows: Any) -> None: ...

    @abstractmethod
    def scan(self) -> list[int]:
        """Read every column and return [rows, sum of ts, sum of quantity]."""

    def compact(self) -> None:
        raise NotImplementedError


def totals(batches: Iterable[pa.RecordBatch]) -> list[int]:
    sums = [
        (batch.num_rows, pc.sum(batch["ts"]).as_py() or 0, pc.sum(batch["quantity"]).as_py() or 0) for batch in batches
    ]
    return [sum(column) for column in zip(*sums, strict=True)]


class Parka(ParkaCommand, Contender):
    """Keys are unique per partition, as under Spark's default index."""

    def warm_up(self, inputs: Path) -> None:
        """Every command starts cold."""

    def prepare(self, file: Path) -> Path:
        return file

    def load(self, rows: Path) -> None:
        self.run("insert", rows, "--key", "id", "--ordering", "ts", "--partition-by", "region", "--index", "partition")

    def upsert(self, rows: Path) -> None:
        self.run("upsert", rows, "--no-maintain")

    def scan(self) -> list[int]:
        return totals(self.batches())

    def compact(self) -> None:
        self.run("compact", "--no-maintain")


class Spark(SparkWriter, Contender):
    layout: ClassVar[dict[str, str]] = {
        "hoodie.table.ordering.fields": "ts",
        "hoodie.datasource.write.partitionpath.field": "region",
    }

    def prepare(self, file: Path) -> Any:
        return self.spark.read.parquet(str(file))

    def load(self, rows: Any) -> None:
        self.write(rows, "bulk_insert", self.table)

    def upsert(self, rows: Any) -> None:
        self.write(rows, "upsert", self.table)

    def scan(self) -> list[int]:
        rows = self.spark.read.format("hudi").load(self.table)
        others = [f"count({name})" for name in rows.columns if not name.startswith("_hoodie")]
        return list(rows.selectExpr("count(*)", "sum(ts)", "sum(quantity)", *others).collect()[0])[:3]

    def compact(self) -> None:
        options = "hoodie.compact.inline.max.delta.commits=1,hoodie.parquet.compression.codec=zstd"
        call = f"call run_compaction(op => 'scheduleandexecute', path => '{self.table}', options => '{options}')"
        self.spark.sql(call).collect()


class SparkBucket(Spark):
    index = BUCKET_INDEX


class SparkWithHudiRs(Spark):
    def __init__(self, table: str) -> None:
        super().__init__(table)
        self.guests["hudi-rs"] = HudiRs(table)


class HudiRs(Engine):
    """It cannot write, so it scans Spark's table whenever Spark has."""

    def __init__(self, table: str) -> None:
        from hudi import HudiTable

        super().__init__(table)
        self.open = HudiTable

    def race(self, inputs: Path) -> None:
        raise NotImplementedError

    def scan(self) -> list[int]:
        return totals(map(pa.record_batch, self.open(self.table).read()))


class Delta(Contender):
    """A merge rewrites its files, so nothing is left to compact."""

    compacts = False

    def load(self, rows: pa.Table) -> None:
        import deltalake

        deltalake.write_deltalake(self.table, rows, partition_by=["region"])

    def upsert(self, rows: pa.Table) -> None:
        import deltalake

        merge = deltalake.DeltaTable(self.table).merge(
            rows, "t.id = s.id and t.region = s.region", source_alias="s", target_alias="t", streamed_exec=False
        )
        merge.when_matched_update_all(predicate="s.ts >= t.ts").when_not_matched_insert_all().execute()

    def scan(self) -> list[int]:
        import deltalake

        return totals(deltalake.DeltaTable(self.table).to_pyarrow_dataset().to_batches())


class Lance(Contender):
    """With a B-tree on the key, built while loading, and used only for batches small enough to gain."""

    def load(self, rows: pa.Table) -> None:
        import lance

        lance.write_dataset(rows, self.table).create_scalar_index("id", "BTREE")

    def upsert(self, rows: pa.Table) -> None:
        import lance

        merge = lance.dataset(self.table).merge_insert("id").use_index(len(rows) < 10_000)
        merge.when_matched_update_all().when_not_matched_insert_all().execute(rows)

    def scan(self) -> list[int]:
        import lance

        return totals(lance.dataset(self.table).to_batches())

    def compact(self) -> None:
        import lance

        lance.dataset(self.table).optimize.compact_files(materialize_deletions_threshold=0.0)


class PlainParquet(Engine):
    """pyarrow on every core: no keys, no meta columns, no merge, no commit, and so no answer."""

    def race(self, inputs: Path) -> None:
        folder = Path(self.table)
        folder.mkdir()
        rows = pq.read_table(inputs / "orders.parquet")
        parts = {
            folder / f"{name}.parquet": rows.filter(pc.field("region") == name)
            for name in pc.unique(rows["region"]).to_pylist()
        }
        repeating = [name for name in rows.column_names if name.startswith(("status", "region"))]

        def write(file: Path, part: pa.Table) -> None:
            pq.write_table(part, file, compression="zstd", compression_level=1, use_dictionary=repeating)

        def read(file: Path) -> pa.Table:
            return pq.read_table(file, use_threads=False)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            self.measure("load", lambda: list(pool.map(write, parts, parts.values())))
            self.weigh("after the load")
            self.measure("compact", lambda: list(pool.map(lambda file: write(file, read(file)), parts)))
            self.measure("scan compacted", lambda: list(pool.map(lambda file: read(file).num_rows, parts)))
