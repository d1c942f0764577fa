"""Load vectors from a Parquet file, and search them exactly, by cosine."""

import json
import shutil
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from engine import Engine, ParkaCommand
from workload import DIMENSION

LOADS, QUERIES, TOP = 3, 9, 10


class Searcher(Engine):
    """Times are medians, since a first load pays for fresh memory. The answer is the ids that the queries find."""

    def race(self, inputs: Path) -> None:
        for _ in range(LOADS):
            shutil.rmtree(self.table, ignore_errors=True)
            self.measure("load", self.load, inputs / "embeddings.parquet")
        self.weigh("after the load")
        queries = np.random.default_rng(0).standard_normal((QUERIES, DIMENSION), np.float32)
        self.answer = [self.measure("search", self.search, query.tolist()) for query in queries]

    @abstractmethod
    def load(self, file: Path) -> None: ...

    @abstractmethod
    def search(self, query: list[float]) -> list[int]: ...


class ParkaOnParquet(ParkaCommand, Searcher):
    base_format = "parquet"

    def load(self, file: Path) -> None:
        layout = ("--key", "id", "--ordering", "ts", "--vector-columns", f"embedding:{DIMENSION}")
        self.run("insert", file, *layout, "--base-format", self.base_format)

    def search(self, query: list[float]) -> list[int]:
        rows = self.run(
            "search", "--column", "embedding", "--vector", json.dumps(query), "--top", TOP, "--columns", "id"
        )
        return [json.loads(row)["id"] for row in rows.splitlines()]


class ParkaOnLance(ParkaOnParquet):
    base_format = "lance"


class LanceSearcher(Searcher):
    """It streams the file, and keeps the dataset open between searches."""

    def race(self, inputs: Path) -> None:
        import lance

        self.write = lance.write_dataset
        file = inputs / "embeddings.parquet"
        self.dataset: Any = self.write(next(pq.ParquetFile(file).iter_batches(100)), self.table + ".warm")
        self.search([1.0] * DIMENSION)
        super().race(inputs)
        self.measure("load, from memory", self.write, pq.read_table(file), self.table + ".again")

    def load(self, file: Path) -> None:
        self.dataset = self.write(ds.dataset(file).scanner().to_reader(), self.table)

    def search(self, query: list[float]) -> list[int]:
        nearest = {"column": "embedding", "q": query, "k": TOP, "metric": "cosine"}
        return list(self.dataset.to_table(columns=["id", "_distance"], nearest=nearest)["id"].to_pylist())
