"""Load vectors from a Parquet file, and search them exactly, by cosine."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from engine import Engine, ParkaCommand
from workload import DIMENSION

QUERIES, TOP = 9, 10


class Searcher(Engine):
    """A search's time is the median over the queries, and the answer is the ids that they find."""

    def race(self, inputs: Path) -> None:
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
    """It reads the file whole, which is faster than streaming it, and keeps the dataset open between searches."""

    def race(self, inputs: Path) -> None:
        import lance

        self.write = lance.write_dataset
        file = inputs / "embeddings.parquet"
        self.dataset: Any = self.write(next(pq.ParquetFile(file).iter_batches(100)), self.table + ".warm")
        self.search([1.0] * DIMENSION)
        super().race(inputs)
        self.measure("load, from memory", self.write, pq.read_table(file), self.table + ".again")

    def load(self, file: Path) -> None:
        self.dataset = self.write(pq.read_table(file), self.table)

    def search(self, query: list[float]) -> list[int]:
        nearest = {"column": "embedding", "q": query, "k": TOP, "metric": "cosine"}
        return list(self.dataset.to_table(columns=["id", "_distance"], nearest=nearest)["id"].to_pylist())
