"""Fixtures of the interop suite. One JVM serves every test."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

from lance_adapter import lance_jars
from layout import Layout
from shared_table import SharedTable
from spark_hudi import SMALL_DATA, session


@pytest.fixture(scope="session")
def spark() -> Iterator[SparkSession]:
    started = session(*lance_jars(), settings=SMALL_DATA)
    yield started
    started.stop()


@pytest.fixture
def share(spark: SparkSession, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., SharedTable]:
    """Describe a table by the fields of Layout. Parka's first write creates it."""
    monkeypatch.setenv("PARKA_CACHE_DIR", str(tmp_path / "cache"))

    def describe(schema: pa.Schema, name: str = "shared", **layout: Any) -> SharedTable:
        return SharedTable(spark, Layout(tmp_path / name, schema, **layout))

    return describe
