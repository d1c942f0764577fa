"""The engines that race.py times. Each imports its library late, so that a race needs only those that run."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


class Contender(ABC):
    """An engine with one table. `prepare` is not timed."""

    compacts = True

    def __init__(self, table: Path) -> None:
        self.table = str(table)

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


class Parka(Contender):
    """Keys are unique per partition, as under Spark's default index."""

    def command(self, verb: str, *args: object) -> list[str]:
        return [os.environ.get("PARKA", "parka"), verb, self.table, *map(str, args), "--quiet"]

    def run(self, verb: str, *args: object) -> None:
        cache = {"PARKA_CACHE_DIR": self.table + ".cache"}
        subprocess.run(self.command(verb, *args), check=True, stdout=subprocess.DEVNULL, env=os.environ | cache)

    def prepare(self, file: Path) -> Path:
        return file

    def load(self, rows: Path) -> None:
        self.run("insert", rows, "--key", "id", "--ordering", "ts", "--partition-by", "region", "--index", "partition")

    def upsert(self, rows: Path) -> None:
        self.run("upsert", rows, "--no-maintain")

    def scan(self) -> list[int]:
        with subprocess.Popen(self.command("scan", "--format", "arrow"), stdout=subprocess.PIPE) as process:
            result = totals(pa.ipc.open_stream(process.stdout))
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return result

    def compact(self) -> None:
        self.run("compact", "--no-maintain")


class Spark(Contender):
    """Hudi's defaults for merge-on-read, with zstd."""

    index: ClassVar[dict[str, str]] = {}

    def __init__(self, table: Path) -> None:
        from spark_hudi import session

        super().__init__(table)
        self.spark = session(memory="10g")
        self.options = {
            "hoodie.table.name": "orders",
            "hoodie.datasource.write.table.type": "MERGE_ON_READ",
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.table.ordering.fields": "ts",
            "hoodie.datasource.write.partitionpath.field": "region",
            "hoodie.parquet.compression.codec": "zstd",
            "hoodie.embed.timeline.server": "false",
            "hoodie.compact.inline": "false",
            "hoodie.clean.automatic": "false",
            **self.index,
        }
        warm = self.spark.range(2_000).selectExpr("string(id) id", "id ts", "string(id % 2) region")
        for operation in ("bulk_insert", "upsert", "upsert"):
            self.write(warm, operation, self.table + ".warm")

    def write(self, rows: Any, operation: str, path: str) -> None:
        rows.write.format("hudi").options(**self.options).option("hoodie.datasource.write.operation", operation).mode(
            "append"
        ).save(path)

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
    index: ClassVar[dict[str, str]] = {
        "hoodie.index.type": "BUCKET",
        "hoodie.bucket.index.num.buckets": "2",
        "hoodie.metadata.enable": "false",
    }


class Delta(Contender):
    """A merge rewrites its files, so nothing is left to compact."""

    compacts = False

    def load(self, rows: pa.Table) -> None:
        import deltalake

        deltalake.write_deltalake(self.table, rows, partition_by=["region"])

    def upsert(self, rows: pa.Table) -> None:
        import deltalake

        merge = deltalake.DeltaTable(self.table).merge(
            rows, "t.id = s.id and t.region = s.region", source_alias="s", target_alias="t"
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


CONTENDERS: dict[str, type[Contender]] = {
    "parka": Parka,
    "spark": Spark,
    "spark-bucket": SparkBucket,
    "delta": Delta,
    "lance": Lance,
}
