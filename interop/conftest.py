"""Fixtures of the interop suite. One JVM for each Hudi release serves every test."""

import uuid
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

from hudi015 import connect
from lance_adapter import lance_jars
from layout import Layout
from minio_server import Bucket, serve
from shared_table import SharedTable
from spark_hudi import small_session


@pytest.fixture(scope="session")
def spark() -> Iterator[SparkSession]:
    started = small_session(*lance_jars())
    yield started
    started.stop()


@pytest.fixture(scope="session")
def hudi015() -> Iterator[Connection]:
    with connect() as connection:
        yield connection


@pytest.fixture(autouse=True)
def private_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PARKA_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def share(spark: SparkSession, tmp_path: Path, request: pytest.FixtureRequest) -> Callable[..., SharedTable]:
    """Describe a table by the fields of Layout. Parka's first write creates it. Hudi 0.15 writes version 6."""

    def describe(schema: pa.Schema, name: str = "shared", **layout: Any) -> SharedTable:
        table = SharedTable(spark, Layout(tmp_path / name, schema, **layout))
        if table.layout.version == 6:
            table.attach(request.getfixturevalue("hudi015"))
        return table

    return describe


@pytest.fixture(scope="session")
def minio_endpoint(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with serve(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


@pytest.fixture
def minio(minio_endpoint: str, monkeypatch: pytest.MonkeyPatch) -> Bucket:
    """An empty bucket. Every process that the test starts inherits its environment."""
    bucket = Bucket(minio_endpoint, f"test-{uuid.uuid4().hex}")
    for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    for name, value in bucket.environment.items():
        monkeypatch.setenv(name, value)
    bucket.filesystem().create_dir(bucket.name)
    return bucket
