"""How a contender is measured.

A peer is timed warm, inside its process. Parka is timed as whole commands, start-up and fsync included.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypedDict, TypeVar

import pyarrow as pa
from pyarrow import fs

T = TypeVar("T")


class Result(TypedDict):
    """Seconds and peak RSS by step, bytes on disk, and an answer on which a suite's contenders must agree."""

    seconds: dict[str, float]
    memory: dict[str, int]
    disk: dict[str, int]
    answer: Any


class Engine(ABC):
    """A contender with one table. Each imports its library late, so that a race needs only those that run."""

    def __init__(self, table: str) -> None:
        self.table = table
        self.pids = [os.getpid()]
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.memory: dict[str, int] = defaultdict(int)
        self.disk: dict[str, int] = {}
        self.answer: Any = None
        self.guests: dict[str, Engine] = {}  # other engines that read this one's table

    @abstractmethod
    def race(self, inputs: Path) -> None:
        """Measure every step, and set the answer."""

    def measure(self, step: str, action: Callable[..., T], *args: object) -> T:
        self.start()
        value = action(*args)
        ended = time.monotonic()
        started, peak = self.since_start()
        self.seconds[step].append(ended - started)
        self.memory[step] = max(self.memory[step], peak)
        return value

    def start(self) -> None:
        for pid in self.pids:
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # forget the peak RSS
        self.started = time.monotonic()

    def since_start(self) -> tuple[float, int]:
        """Return when the step began, and its peak RSS."""
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return self.started, 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses)))

    def weigh(self, when: str) -> None:
        self.disk[when] = folder_size(self.table)

    def result(self) -> Result:
        seconds = {step: statistics.median(samples) for step, samples in self.seconds.items()}
        return {"seconds": seconds, "memory": dict(self.memory), "disk": self.disk, "answer": self.answer}


def folder_size(location: str) -> int:
    store = fs.LocalFileSystem()
    if location.startswith("s3://"):
        store = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"])
    files = store.get_file_info(fs.FileSelector(location.removeprefix("s3://"), recursive=True, allow_not_found=True))
    return sum(file.size for file in files if file.is_file)


class ParkaCommand(Engine):
    """A step is one run of the binary that PARKA names. It starts in an empty folder."""

    flags: ClassVar[tuple[str, ...]] = ()

    def __init__(self, table: str) -> None:
        super().__init__(table)
        self.report = Path("launched").resolve()
        self.cache = os.environ["PARKA_CACHE_DIR"] = str(Path("cache").resolve())

    def start(self) -> None:
        self.report.unlink(missing_ok=True)

    def since_start(self) -> tuple[float, int]:
        started, peak = self.report.read_text().split()
        return float(started), int(peak)

    def weigh(self, when: str) -> None:
        super().weigh(when)
        if size := folder_size(self.cache):
            self.disk["index cache"] = size

    def command(self, verb: str, *args: object) -> list[str]:
        launcher = [sys.executable, "-IS", str(Path(__file__).with_name("launch.py")), str(self.report)]
        return [*launcher, os.environ.get("PARKA", "parka"), verb, self.table, *map(str, args), *self.flags, "--quiet"]

    def run(self, verb: str, *args: object) -> bytes:
        return subprocess.run(self.command(verb, *args), check=True, stdout=subprocess.PIPE).stdout

    def batches(self, *args: object) -> Iterator[pa.RecordBatch]:
        with subprocess.Popen(self.command("scan", "--format", "arrow", *args), stdout=subprocess.PIPE) as process:
            yield from pa.ipc.open_stream(process.stdout)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)


class SparkWriter(Engine):
    """Hudi's defaults for merge-on-read, with zstd, and with no upkeep inside a write."""

    index: ClassVar[dict[str, str]] = {}
    layout: ClassVar[dict[str, str]] = {}

    def __init__(self, table: str) -> None:
        from spark_hudi import session

        super().__init__(table)
        self.spark: Any = session(cores=len(os.sched_getaffinity(0)), memory="10g")
        gateway: Any = self.spark.sparkContext._gateway
        self.pids.append(gateway.proc.pid)

    def write(self, rows: Any, operation: str, path: str) -> None:
        options = {
            "hoodie.table.name": "orders",
            "hoodie.datasource.write.table.type": "MERGE_ON_READ",
            "hoodie.datasource.write.operation": operation,
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.parquet.compression.codec": "zstd",
            "hoodie.embed.timeline.server": "false",
            "hoodie.compact.inline": "false",
            "hoodie.clean.automatic": "false",
        }
        rows.write.format("hudi").options(**options, **self.layout, **self.index).mode("append").save(path)


# Spark's fastest upserts: no lookup of keys, and no metadata table.
BUCKET_INDEX = {
    "hoodie.index.type": "BUCKET",
    "hoodie.bucket.index.num.buckets": "2",
    "hoodie.metadata.enable": "false",
}
