"""A changelog of orders as Debezium writes it from PostgreSQL, in JSON without schemas."""

import json
from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workload import REGIONS, orders, scaled, uuids

BATCHES, PARTITIONS = 10, 4
INSERTS, DELETES = 0.4, 0.02
# Without schemas, dates and times are numbers. Decimals are sent as text.
ROW = pa.schema(
    {
        "id": pa.string(),
        "ts": pa.int64(),
        "customer_id": pa.int64(),
        "sku": pa.string(),
        "status": pa.string(),
        "quantity": pa.int32(),
        "amount": pa.string(),
        "weight": pa.float64(),
        "is_gift": pa.bool_(),
        "created": pa.int64(),
        "ship_date": pa.int32(),
        "note": pa.string(),
        "region": pa.string(),
    }
)
CONTEXT = {
    "connectorLogicalName": b"shop",
    "taskId": b"0",
    "connectorName": b"postgresql",
    "runId": b"01a2acf6-9f55-7258-9f6f-64272164c77b",
}
START_MS = 1_767_225_600_000
compact_json = json.JSONEncoder(separators=(",", ":")).encode


def envelope(op: str, before: str, after: str, number: int) -> bytes:
    lsn, ms = 30_000_000 + 312 * number, START_MS + number // 10
    times = f'"ts_us":{ms}{number % 997:03},"ts_ns":{ms}{number % 997:03}000'
    return (
        f'{{"before":{before},"after":{after},"source":{{"version":"3.7.1.Final","connector":"postgresql",'
        f'"name":"shop","ts_ms":{ms},"snapshot":"false","db":"shop","sequence":"[\\"{lsn - 312}\\",\\"{lsn}\\"]",'
        f'{times},"schema":"public","table":"orders","txId":{800 + number // 3},"lsn":{lsn},"xmin":null,'
        f'"origin":null,"origin_lsn":null}},"transaction":null,"op":"{op}","ts_ms":{ms},{times}}}'
    ).encode()


def messages(rng: np.random.Generator, rows: pa.Table, last: dict[str, int]) -> Iterator[tuple[str, bytes | None]]:
    """Yield keys and values, and keep in `last` the place in `rows` of each key's current values.

    Updates and deletes hit the live rows uniformly, and a tombstone follows each delete.
    """
    live: list[str] = []
    values = (row for batch in rows.to_batches(10_000) for row in batch.to_pylist())
    for number, (row, (kind, pick)) in enumerate(zip(values, rng.random((len(rows), 2)).tolist(), strict=True)):
        at = int(pick * len(live))
        if kind < INSERTS or not live:
            op, key = "c", row["id"]
            live.append(key)
        elif kind < 1 - DELETES:
            op, key = "u", live[at]
        else:
            key, live[at] = live[at], live[-1]
            del live[-1], last[key]
            yield key, envelope("d", compact_json(dict.fromkeys(row) | {"id": key}), "null", number)
            yield key, None
            continue
        last[key] = number
        yield key, envelope(op, "null", compact_json(row | {"id": key}), number)


def write_changes(rng: np.random.Generator, folder: Path, scale: float) -> None:
    """Write the messages twice, and the rows that they leave.

    The sink reads a recording, in which keys and values are Base64. Spark is spared that: it gets each batch as
    Parquet, with the columns of its Kafka source.
    """
    size = scaled(1_000_000 // BATCHES, scale)
    count = size * BATCHES
    rows = orders(rng, uuids(rng, count), rng.integers(0, len(REGIONS), count), 0)
    rows = rows.set_column(1, "ts", pa.array(np.arange(count))).cast(ROW)
    last: dict[str, int] = {}
    stream, offsets = messages(rng, rows, last), [0] * PARTITIONS
    headers = compact_json({f"__debezium.context.{name}": b64encode(value).decode() for name, value in CONTEXT.items()})
    with (folder / "records.jsonl").open("w") as recording:
        for batch in range(BATCHES):
            records = []
            for id_, value in islice(stream, size):
                key, partition = f'{{"id":"{id_}"}}'.encode(), int(id_[:2], 16) % PARTITIONS
                records.append({"key": key, "value": value, "partition": partition, "offset": offsets[partition]})
                encoded = f'"{b64encode(value).decode()}"' if value else "null"
                recording.write(
                    f'{{"topic":"shop.public.orders","partition":{partition},"offset":{offsets[partition]},'
                    f'"timestamp_ms":{START_MS + sum(offsets) // 10},"headers":{headers},'
                    f'"key_base64":"{b64encode(key).decode()}","value_base64":{encoded}}}\n'
                )
                offsets[partition] += 1
            file = folder / f"batch_{batch}.parquet"
            pq.write_table(pa.Table.from_pylist(records), file, row_group_size=10_000, use_dictionary=False)
    final = rows.take(list(last.values())).set_column(0, "id", pa.array(last.keys()))
    pq.write_table(final, folder / "expected.parquet")
