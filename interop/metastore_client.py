"""Hudi's own sync, Hive's own client and a Spark session on a metastore, all in the suite's JVM."""

import json
from pathlib import Path
from typing import Any, cast

from pyspark.sql import DataFrame, SparkSession

# What differs between two syncs of one table: times, the writer, and the database that each was given.
VOLATILE = {"createTime", "dbName", "transient_lastDdlTime", "spark.sql.create.version", "hudi_writer_version"}


def masked(value: Any, names: set[str]) -> Any:
    if isinstance(value, list):
        return [masked(item, names) for item in value]
    if isinstance(value, dict):
        return {name: "..." if name in names else masked(item, names) for name, item in value.items()}
    return value


class Metastore:
    def __init__(self, spark: SparkSession, address: str) -> None:
        self.spark, self.address = spark, address
        self.jvm = cast(Any, spark._jvm)
        hive = self.jvm.org.apache.hadoop.hive
        self.configuration = hive.conf.HiveConf()
        self.configuration.addResource(cast(Any, spark)._jsc.hadoopConfiguration())
        self.configuration.set("hive.metastore.uris", address)
        self.client = hive.metastore.HiveMetaStoreClient(self.configuration)

    def sync_by_hudi(self, path: Path, database: str, partition: str, **settings: str) -> None:
        properties = self.jvm.java.util.Properties()
        for line in (path / ".hoodie" / "hoodie.properties").read_text().splitlines():
            if "hive_style" in line or "base.file.format" in line:  # a Spark writer passes these on
                properties.setProperty(*line.split("="))
        options = {"mode": "hms", "metastore.uris": self.address, "database": database, "table": path.name}
        for name, value in (options | {"partition_fields": partition} | settings).items():
            properties.setProperty(f"hoodie.datasource.hive_sync.{name}", value)
        properties.setProperty("hoodie.datasource.meta.sync.base.path", str(path))
        properties.setProperty("hoodie.meta_sync.spark.version", self.spark.version)
        tool = self.jvm.org.apache.hudi.hive.HiveSyncTool(properties, self.configuration)
        try:
            tool.syncHoodieTable()
        finally:
            tool.close()

    def fields(self, record: Any) -> Any:
        thrift = self.jvm.org.apache.thrift
        return json.loads(thrift.TSerializer(thrift.protocol.TSimpleJSONProtocol.Factory()).toString(record))

    def entries(self, database: str, *volatile: str) -> dict[str, Any]:
        """Every field of every entry and partition, by the entry's name."""
        found = {}
        for name in self.client.getAllTables(database):
            partitions = self.client.listPartitions(database, name, -1)
            found[name] = self.fields(self.client.getTable(database, name)) | {
                "partitions": sorted(map(self.fields, partitions), key=lambda partition: partition["values"])
            }
        return cast(dict[str, Any], masked(found, VOLATILE | set(volatile)))

    def session(self) -> "HiveSession":
        builder = self.jvm.org.apache.spark.sql.classic.SparkSession.builder().enableHiveSupport()
        return HiveSession(self.spark, builder.config("hive.metastore.uris", self.address).create())


class HiveSession:
    """A second session on the suite's context. pyspark's own class would make it every test's default."""

    def __init__(self, shared: SparkSession, session: Any) -> None:
        self.shared, self.session = shared, session

    def sql(self, query: str) -> DataFrame:
        return DataFrame(self.session.sql(query), self.shared)
