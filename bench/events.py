"""Turn JSON events into Parquet with a VARIANT column."""

from itertools import islice
from pathlib import Path
from typing import Any

from engine import Engine, ParkaCommand


def connect() -> Any:
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})


def digest(files: str) -> list[int]:
    """Count the rows, and hash values from every level of them."""
    values = (
        "payload.kind::VARCHAR, payload.user.id::BIGINT, payload.user.tags[2]::VARCHAR, payload.items[1].price::DOUBLE"
    )
    return list(connect().execute(f"SELECT count(*), sum(hash(id, {values})) FROM read_parquet(?)", [files]).fetchone())


class ParkaEvents(ParkaCommand):
    def race(self, inputs: Path) -> None:
        layout = ("--key", "id", "--ordering", "ts", "--variant-columns", "payload")
        self.measure("load", self.run, "insert", inputs / "events.jsonl", *layout)
        self.weigh("after the load")
        self.run("scan", "--output", "exported.parquet")
        self.answer = digest("exported.parquet")


class DuckDBEvents(Engine):
    """It writes a file for each thread, and no table."""

    def race(self, inputs: Path) -> None:
        self.database = connect()
        with (inputs / "events.jsonl").open() as events:
            Path("warm.jsonl").write_text("".join(islice(events, 100)))
        self.load(Path("warm.jsonl"), self.table + ".warm")
        self.measure("load", self.load, inputs / "events.jsonl", self.table)
        self.weigh("after the load")
        self.answer = digest(self.table + "/*.parquet")

    def load(self, file: Path, folder: str) -> None:
        events = "read_json($file, format='newline_delimited', columns={id: 'BIGINT', ts: 'BIGINT', payload: 'JSON'})"
        self.database.execute(
            f"COPY (SELECT id, ts, payload::VARIANT AS payload FROM {events}) TO $folder"
            " (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PER_THREAD_OUTPUT)",
            {"file": str(file), "folder": folder},
        )
