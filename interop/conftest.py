"""Fixtures of the interop suite. One JVM serves every test."""

from collections.abc import Iterator

import pytest
from pyspark.sql import SparkSession

from lance_adapter import lance_jars
from spark_hudi import SMALL_DATA, session


@pytest.fixture(scope="session")
def spark() -> Iterator[SparkSession]:
    started = session(*lance_jars(), settings=SMALL_DATA)
    yield started
    started.stop()
