"""Sinks in the background, and what the tests of both brokers do to them."""

import json
import random
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from pyspark.sql import SparkSession

import parka_cli
from layout import Row
from services import Service


def eventually(what: str, holds: Callable[[], object], step: Callable[[], object] = lambda: None) -> None:
    deadline = time.monotonic() + 180
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        step()
        time.sleep(0.05)


def call(method: str, url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
        return json.loads(response.read() or "null")


def by_id(rows: list[Row]) -> dict[int, Row]:
    assert len({row["id"] for row in rows}) == len(rows), "a key has two rows"
    return {row["id"]: row for row in rows}


def scan(table: Path) -> dict[int, Row]:
    return by_id(parka_cli.arrow("scan", table).to_pylist())


def spark_scan(spark: SparkSession, table: Path) -> dict[int, Row]:
    frame = spark.read.format("hudi").load(str(table))
    return by_id(frame.drop(*(name for name in frame.columns if name.startswith("_hoodie"))).toArrow().to_pylist())


class Sink:
    def __init__(self, folder: Path, *args: object) -> None:
        self.log = folder / f"sink-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            command = parka_cli.command("sink", *args, "--commit-every=100ms")
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def said(self) -> str:
        """What it has logged. It must still be running."""
        assert self.process.poll() is None, self.log.read_text()
        return self.log.read_text()

    def commits(self) -> list[str]:
        """The name of the table of each commit."""
        return re.findall(r"committed \d+ to \S*/(\w+):", self.said())

    def await_commit(self, step: Callable[[], object]) -> None:
        before = len(self.commits())
        eventually(f"a commit in {self.log}", lambda: len(self.commits()) > before, step)

    def await_rows(self, table: Path, rows: dict[int, Row]) -> None:
        """The table must exist, or this sink make it."""
        if not table.exists():
            eventually(f"{table.name} in {self.log}", lambda: table.name in self.commits())
        eventually(f"the rows of {table}", lambda: scan(table) == rows, self.said)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(120) == 0, self.log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


@contextmanager
def after_twenty_kills(
    start: Callable[[], Sink], broker: Service, change: Callable[[], object], add_column: Callable[[], object]
) -> Iterator[Sink]:
    """Yield a running sink, after 20 were killed among changes, and one of those outlived the broker."""
    rng = random.Random(20)
    for turn in range(20):
        with start() as sink:
            if turn % 5 != 4:  # the others die while they start
                sink.await_commit(change)
            if turn == 6:
                add_column()
            if turn == 12:
                change()
                broker.stop()
                broker.start()
                broker.wait()
                sink.await_commit(change)
            end = time.monotonic() + rng.uniform(0.02, 0.3)
            while time.monotonic() < end:
                change()
                time.sleep(0.02)
            sink.said()
    with start() as sink:
        yield sink


def share_four_topics(folder: Path, source: str, send: Callable[[list[tuple[str, int, Row | None]]], object]) -> None:
    """Two sinks share the topics four0 to four3, one is killed, and the other takes over."""
    rng = random.Random(4)
    model: dict[str, dict[int, Row]] = {f"four{i}": {} for i in range(4)}

    def change() -> None:
        changes: list[tuple[str, int, Row | None]] = []
        for topic, rows in model.items():
            for key in rng.sample(range(200), 6):
                rows.pop(key, None)
                if rng.random() < 0.8:
                    rows[key] = {"id": key, "amount": rng.randrange(10**6)}
                changes.append((topic, key, rows.get(key)))
        send(changes)

    def shared() -> bool:
        """Each one's latest commits are to two tables, and not the other's."""
        first, second = (set(sink.commits()[-6:]) for sink in sinks)
        return len(first) == len(second) == 2 and not first & second

    change()
    flags = [folder / "{topic}", f"--from={source}", r"--topics-regex=four\d", "--group=four"]
    with ExitStack() as stack:
        sinks = [stack.enter_context(Sink(folder, *flags)) for _ in range(2)]
        eventually(f"the sinks in {folder} to share", shared, change)
        change()
        sinks[0].kill()
        for _ in range(5):
            change()
        eventually("the takeover", lambda: len(set(sinks[1].commits()[-8:])) == 4, change)
        for topic, rows in model.items():
            sinks[1].await_rows(folder / topic, rows)
        sinks[1].stop()
