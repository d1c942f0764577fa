"""The races: their inputs, contenders and targets."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from appliers import SINK_MIB, ParkaSink, SparkBucketSink, SparkSink
from budget import BUDGET_MIB, ParkaOnBudget
from changelog import write_changes
from contenders import Delta, Lance, Parka, PlainParquet, Spark, SparkBucket, SparkWithHudiRs
from embeddings import LanceSearcher, ParkaOnLance, ParkaOnParquet
from engine import Engine
from events import DuckDBEvents, ParkaEvents
from targets import Memory, Speed
from workload import wide_orders, write_embeddings, write_events, write_orders, write_rewritten_orders

INPUTS: dict[str, Callable[[np.random.Generator, Path, float], None]] = {
    "orders": write_orders,
    "skewed": partial(write_orders, count=2_000_000, batches=((1_000, 5), (50_000, 3)), skewed=True),
    "wide": partial(write_orders, count=200_000, batches=((1_000, 3), (20_000, 1)), make=wide_orders),
    "minio": partial(write_orders, count=1_000_000, batches=((1_000, 5), (50_000, 1))),
    "vectors": write_embeddings,
    "variant": write_events,
    "1m": partial(write_rewritten_orders, count=1_000_000),
    "10m": partial(write_rewritten_orders, count=10_000_000),
    "sink": write_changes,
}


def made_inputs(root: Path, name: str, scale: float) -> Path:
    """Return a folder of inputs, which is made the first time."""
    folder, unfinished = root / name, root / f"{name}.partial"
    if not folder.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        INPUTS[name](np.random.default_rng(1), unfinished, scale)
        unfinished.rename(folder)
    return folder


@dataclass(frozen=True)
class Entry:
    """A contender. One that is slow, and decides no target, runs only if it is asked for."""

    engine: type[Engine]
    default: bool = True
    inputs: str | None = None  # if not the suite's own


@dataclass(frozen=True)
class Suite:
    title: str
    entries: dict[str, Entry]
    targets: tuple[Speed | Memory, ...] = ()
    on_minio: bool = False


ON_ANY_STORAGE = {"parka": Entry(Parka), "delta": Entry(Delta), "lance": Entry(Lance)}
ON_DISK = ON_ANY_STORAGE | {
    "parquet": Entry(PlainParquet),
    "spark": Entry(Spark, default=False),
    "spark-bucket": Entry(SparkBucket, default=False),
}
SPARK, PARQUET = ("spark",), ("parquet",)
beside_every_peer = partial(Speed, peers=("spark", "delta", "lance"), optional=("spark-bucket", "hudi-rs"))

SUITES = {
    "orders": Suite(
        "5M orders, random keys, uniform updates",
        ON_DISK | {"spark": Entry(SparkWithHudiRs)},
        (
            Speed("load", 10, SPARK),
            Speed("load", 1 / 2.5, PARQUET),
            Speed("upsert 1k", 100, SPARK),
            beside_every_peer("upsert 1k", 4),
            Speed("upsert 50k", 50, SPARK),
            beside_every_peer("upsert 50k", 1.5),
            Speed("upsert 500k", 50, SPARK),
            beside_every_peer("upsert 500k", 1),
            Speed("scan merged", 9, SPARK),
            beside_every_peer("scan merged", 1),
            Speed("compact", 8, SPARK),
            Speed("compact", 1 / 2, PARQUET),
            Speed("scan compacted", 1 / 1.5, PARQUET),
        ),
    ),
    "skewed": Suite("2M orders, keys in time order, recent ones hot", ON_DISK),
    "wide": Suite("200k orders of 200 columns", ON_DISK),
    "minio": Suite("1M orders in MinIO on this machine", ON_ANY_STORAGE, on_minio=True),
    "vectors": Suite(
        "200k vectors of 384 floats",
        {"parka": Entry(ParkaOnParquet), "parka-lance": Entry(ParkaOnLance), "lance": Entry(LanceSearcher)},
        tuple(Speed(step, 1, ("lance",), name) for step in ("load", "search") for name in ("parka", "parka-lance")),
    ),
    "variant": Suite(
        "300k JSON events to VARIANT",
        {"parka": Entry(ParkaEvents), "duckdb": Entry(DuckDBEvents)},
        (Speed("load", 3, ("duckdb",)),),
    ),
    "budget": Suite(
        f"1M and 10M orders under --memory {BUDGET_MIB}MiB",
        {f"parka-{size}": Entry(ParkaOnBudget, inputs=size) for size in ("1m", "10m")},
        (
            *(
                Speed(step, 1 / 15, ("parka-1m",), "parka-10m")
                for step in ("load", "upsert every row", "scan merged", "compact")
            ),
            Speed("upsert 1k, warm", 1 / 2, ("parka-1m",), "parka-10m"),
            Memory(2 * BUDGET_MIB, "parka-1m"),
            Memory(2 * BUDGET_MIB, "parka-10m"),
        ),
    ),
    "sink": Suite(
        f"1M Debezium JSON messages in ten commits, under --memory {SINK_MIB}MiB",
        {"parka": Entry(ParkaSink), "spark": Entry(SparkSink), "spark-bucket": Entry(SparkBucketSink, default=False)},
        (Speed("apply", 10, SPARK), Memory(SINK_MIB)),
    ),
}
