"""Parka under a small memory budget, on a table and on one ten times its size."""

from pathlib import Path

import pyarrow.parquet as pq

from contenders import Parka, totals
from workload import batch_files

BUDGET_MIB = 256
WARM_UPSERTS = 7


class ParkaOnBudget(Parka):
    flags = ("--memory", f"{BUDGET_MIB}MiB")

    def race(self, inputs: Path) -> None:
        self.measure("load", self.load, inputs / "orders.parquet")
        self.weigh("after the load")
        small = [file for _, file in batch_files(inputs)]
        for number, file in enumerate(small):
            self.measure(
                "upsert 1k, " + ("warming" if len(small) - number > WARM_UPSERTS else "warm"), self.upsert, file
            )
        self.measure("upsert every row", self.upsert, inputs / "every_order.parquet")
        merged = self.measure("scan merged", self.scan)
        self.measure("compact", self.compact)
        self.weigh("at the end")
        compacted = totals(self.batches("--columns", "ts,quantity"))
        expected = totals(pq.ParquetFile(inputs / "every_order.parquet").iter_batches(columns=["ts", "quantity"]))
        if not merged == compacted == expected:
            raise SystemExit(f"the input has {expected}, but the table {merged}, and {compacted} once compacted")
        self.answer = "the input's rows"
