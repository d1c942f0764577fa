"""Spark with Hudi, writing to and reading one table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import expr, lit

from lance_adapter import WRITE_OPTIONS as LANCE_OPTIONS
from layout import DELETED, Layout, Row, Vector

Options = dict[str, str]

OPERATION = "hoodie.datasource.write.operation"
ZEROS = {"float": "0.0F", "double": "0.0D", "int8": "0Y"}
# A test decides when upkeep happens. Without small-file packing, updates reach the logs.
NO_UPKEEP = {
    "hoodie.compact.inline": "false",
    "hoodie.clean.automatic": "false",
    "hoodie.archive.automatic": "false",
    "hoodie.parquet.small.file.limit": "0",
}
CLEAN_AND_ARCHIVE = {
    "hoodie.clean.automatic": "true",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.archive.automatic": "true",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.commits.archival.batch": "1",
}


def required_options(layout: Layout) -> Options:
    """All that Spark must be told when it writes in turn with Parka. It reads the rest from the table."""
    options = {} if layout.metadata else {"hoodie.metadata.enable": "false"}
    if layout.index.startswith("bucket"):
        _, buckets, *fields = layout.index.split(":")
        options["hoodie.index.type"] = "BUCKET"
        options["hoodie.bucket.index.num.buckets"] = buckets
        options["hoodie.bucket.index.hash.field"] = ",".join(fields or layout.key)
    if layout.index == "global" and layout.partition:
        options["hoodie.index.type"] = "GLOBAL_SIMPLE"
    if any(pa.types.is_timestamp(layout.schema.field(name).type) for name in layout.partition):
        # Otherwise Hudi names the folder in microseconds, which it cannot read back.
        options["hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled"] = "true"
    if layout.base_format == "lance":
        options |= LANCE_OPTIONS
    return options


def lock_options(layout: Layout) -> Options:
    """What Spark needs besides, when it may write at the same time as Parka."""
    return {
        "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
        "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
        "hoodie.write.lock.filesystem.path": str(layout.path / ".hoodie"),
    }


def descriptor(vector: Vector) -> str:
    return f"VECTOR({vector.dimension}{'' if vector.element == 'float' else ', ' + vector.element.upper()})"


class Spark:
    def __init__(self, session: SparkSession, layout: Layout) -> None:
        self.session, self.layout = session, layout
        self.options = required_options(layout) | NO_UPKEEP

    @property
    def jvm(self) -> Any:
        return self.session._jvm

    def storage_configuration(self) -> Any:
        hadoop = cast(Any, self.session)._jsc.hadoopConfiguration()
        return self.jvm.org.apache.hudi.hadoop.fs.HadoopFSUtils.getStorageConf(hadoop)

    def frame(self, file: Path) -> DataFrame:
        frame = self.session.read.parquet(str(file))
        for name in frame.columns:
            if name in self.layout.variants:
                frame = frame.withColumn(name, expr(f"parse_json({name})"))
            elif vector := self.layout.vectors.get(name):
                # coalesce marks the elements as not nullable.
                frame = frame.withColumn(name, expr(f"transform({name}, x -> coalesce(x, {ZEROS[vector.element]}))"))
                frame = frame.withMetadata(name, {"hudi_type": descriptor(vector)})
        return frame

    def save(self, frame: DataFrame, options: Options | None = None) -> None:
        frame.write.format("hudi").options(**self.options | (options or {})).mode("append").save(str(self.layout.path))

    def upsert(self, rows: list[Row], options: Options | None = None) -> None:
        self.save(self.frame(self.layout.stage(rows)), options)

    def create(self, rows: list[Row]) -> None:
        layout = self.layout
        options = {
            "hoodie.table.name": layout.path.name,
            "hoodie.datasource.write.precombine.field": ",".join(layout.ordering),
            "hoodie.datasource.write.table.type": "MERGE_ON_READ" if layout.kind == "mor" else "COPY_ON_WRITE",
            "hoodie.datasource.write.recordkey.field": ",".join(layout.key),
            "hoodie.datasource.write.partitionpath.field": ",".join(layout.partition),
        }
        self.upsert(rows, {key: value for key, value in options.items() if value})

    def overwrite(self, rows: list[Row]) -> None:
        self.upsert(rows, {OPERATION: "insert_overwrite"})

    def delete(self, rows: list[Row]) -> None:
        self.save(self.frame(self.layout.stage(rows)), {OPERATION: "delete"})

    def delete_ordered(self, rows: list[Row]) -> None:
        if DELETED not in self.layout.schema.names:
            raise ValueError(f"Spark's ordered deletes need the column {DELETED}")
        self.upsert([row | {DELETED: True} for row in rows])

    def delete_where(self, where: str) -> None:
        self.save(self.load().where(where), {OPERATION: "delete"})

    def run_compaction(self, step: str) -> None:
        options = self.options | {"hoodie.compact.inline.max.delta.commits": "1"}
        listed = ",".join(f"{key}={value}" for key, value in options.items())
        call = f"call run_compaction(op => '{step}', path => '{self.layout.path}', options => '{listed}')"
        self.session.sql(call).collect()

    def plan_compaction(self) -> None:
        self.run_compaction("schedule")

    def execute_plans(self) -> None:
        self.run_compaction("execute")

    def compact(self) -> None:
        self.run_compaction("scheduleandexecute")

    @contextmanager
    def in_catalog(self) -> Iterator[str]:
        """Register the table for SQL statements, and yield its name."""
        name = self.layout.path.name
        for key, value in self.options.items():
            self.session.conf.set(key, value)
        try:
            self.session.sql(f"create table {name} using hudi location '{self.layout.path}'")
            yield name
        finally:
            self.session.sql(f"drop table if exists {name}")
            for key in self.options:
                self.session.conf.unset(key)

    @contextmanager
    def holding_the_lock(self) -> Iterator[None]:
        """Take the table's lock with Hudi's own provider, as a Spark writer does around a commit."""
        hudi = self.jvm.org.apache.hudi
        properties = hudi.common.config.TypedProperties()
        for key, value in lock_options(self.layout).items():
            properties.setProperty(key, value)
        properties.setProperty("hoodie.write.lock.filesystem.expire", "0")
        config = hudi.common.config.LockConfiguration(properties)
        lock = hudi.client.transaction.lock.FileSystemBasedLockProvider(config, self.storage_configuration())
        if not lock.tryLock(1, self.jvm.java.util.concurrent.TimeUnit.SECONDS):
            raise RuntimeError("the lock is taken")
        try:
            yield
        finally:
            lock.unlock()

    def load(self, options: Options | None = None) -> DataFrame:
        return self.session.read.format("hudi").options(**options or {}).load(str(self.layout.path))

    def scan(self, where: str = "", read_optimized: bool = False, options: Options | None = None) -> list[Row]:
        query = {"hoodie.datasource.query.type": "read_optimized"} if read_optimized else {}
        frame = self.load(query | (options or {}))
        if where:
            frame = frame.where(where)
        return self.collect(frame)

    def scan_each(self, filters: list[str], options: Options | None = None) -> list[list[Row]]:
        """The rows that pass each filter. One job reads them all, and plans each filter by itself."""
        frame = self.load(options)
        parts = [frame.where(where).withColumn("_filter", lit(number)) for number, where in enumerate(filters)]
        rows = self.collect(reduce(lambda left, right: left.union(right), parts))
        return [[row for row in rows if row["_filter"] == number] for number in range(len(filters))]

    def files_opened(self, where: str) -> int:
        frame = self.load().where(where)
        frame.collect()
        scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
        return int(scan.metrics().apply("numFiles").value())

    def input_files(self, options: Options) -> list[str]:
        return sorted(urlsplit(file).path for file in self.load(options).inputFiles())

    def listed_files(self) -> dict[str, int]:
        """The size of every file in the metadata table, by its path."""
        hudi, path, configuration = self.jvm.org.apache.hudi, self.layout.path, self.storage_configuration()
        metadata = hudi.metadata.HoodieBackedTableMetadata(
            hudi.common.engine.HoodieLocalEngineContext(configuration),
            hudi.storage.hadoop.HoodieHadoopStorage(str(path), configuration),
            hudi.common.config.HoodieMetadataConfig.newBuilder().enable(True).build(),
            str(path),
        )
        try:
            folders = [hudi.storage.StoragePath(str(path / name)) for name in metadata.getAllPartitionPaths()]
            files = [file for folder in folders for file in metadata.getAllFilesInPartition(folder).toArray()]
            return {file.getPath().toUri().getPath(): file.getLength() for file in files}
        finally:
            metadata.close()

    def archived_instants(self) -> list[str]:
        builder = self.jvm.org.apache.hudi.common.table.HoodieTableMetaClient.builder()
        client = builder.setConf(self.storage_configuration()).setBasePath(str(self.layout.path)).build()
        return re.findall(r"\[(?:==>)?(\d{17})", client.getArchivedTimeline().getInstants().toString())

    def collect(self, frame: DataFrame) -> list[Row]:
        for name in self.layout.variants:
            frame = frame.withColumn(name, expr(f"to_json({name})"))
        # Spark 3.5 has no toArrow, which calls this.
        batches = cast(Any, frame)._collect_as_arrow()
        return [row for batch in batches for row in batch.to_pylist()]
