"""A local Spark session with the Hudi bundle that matches the installed pyspark."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

BUNDLES = {
    "4.0": "org.apache.hudi:hudi-spark4.0-bundle_2.13:1.2.1",
    "3.5": "org.apache.hudi:hudi-spark3.5-bundle_2.12:0.15.0",
}
# Hudi sizes objects with JOL, whose debugger attach costs seconds and always fails in a container.
JAVA_OPTIONS = "-Duser.timezone=UTC -Djdk.attach.allowAttachSelf=true -Djol.skipHotspotSAAttach=true"
# Without a UTF-8 locale the JVM cannot name a folder outside ASCII.
ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC", "LC_ALL": "C.UTF-8"}
# On tables of a few rows, compiling costs more than it saves.
SMALL_DATA = {
    "spark.driver.extraJavaOptions": f"{JAVA_OPTIONS} -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
    " -XX:+UseSerialGC -Xms2g -Xmn1g",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.ui.retainedJobs": "10",
    "spark.ui.retainedStages": "10",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.sql.ui.explainMode": "simple",
}
HADOOP_RESOURCES = [
    f"{part}-{kind}.xml" for part in ("core", "hdfs", "hdfs-rbf", "mapred", "yarn") for kind in ("default", "site")
]


def scratch_folder(prefix: str) -> Path:
    folder = tempfile.mkdtemp(prefix=prefix)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def maven_jar(coordinates: str) -> Path:
    """Return the jar in the local Maven repository, downloading it first if needed."""
    group, artifact, version = coordinates.split(":")
    repository = Path.home() / ".m2" / "repository"
    jar = repository.joinpath(*group.split("."), artifact, version, f"{artifact}-{version}.jar")
    if not jar.exists():
        options = [f"-Dmaven.repo.local={repository}", "-Dtransitive=false", f"-Dartifact={coordinates}"]
        subprocess.run(["mvn", "-q", "-B", "dependency:get", *options], check=True)
    return jar


def session(
    *extra_jars: Path, cores: int = 2, memory: str = "3g", settings: dict[str, str] | None = None
) -> SparkSession:
    """Start Spark on loopback only, in UTC, with Hudi's timeline server off."""
    os.environ.update(ENVIRONMENT, PYSPARK_PYTHON=sys.executable)
    time.tzset()
    bundle = maven_jar(BUNDLES[".".join(pyspark.__version__.split(".")[:2])])
    config = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, (bundle, *extra_jars))),
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.driver.memory": memory,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(scratch_folder("warehouse-")),
        "spark.hoodie.embed.timeline.server": "false",
        **(settings or {}),
    }
    builder = SparkSession.builder.master(f"local[{cores}]")
    for key, value in config.items():
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    spark.sql("set hoodie.embed.timeline.server=false")
    # Hudi 1.2.1 cannot merge a metadata table's logs if it first meets this class while reading one.
    jvm: Any = spark._jvm
    jvm.java.lang.Class.forName("org.apache.hudi.metadata.HoodieMetadataPayload")
    return spark


def small_session(*extra_jars: Path) -> SparkSession:
    """Start Spark for tables of a few rows on a local disk.

    Hudi sends Hadoop's whole configuration with every task, which is a third of a small commit's cost. Empty files
    on the class path hide Hadoop's lists of a thousand defaults, and leave those in its code.
    """
    folder = scratch_folder("hadoop-")
    for name in HADOOP_RESOURCES:
        (folder / name).write_text("<configuration/>")
    settings = {
        "spark.hadoop.hadoop.tmp.dir": str(folder),
        "spark.hadoop.fs.AbstractFileSystem.file.impl": "org.apache.hadoop.fs.local.LocalFs",
        # Otherwise Hudi answers without statistics that it fails to read.
        "hoodie.fileIndex.dataSkippingFailureMode": "strict",
    }
    return session(*extra_jars, folder, settings=SMALL_DATA | settings)
