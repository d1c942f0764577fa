"""Parka adopts a table that Spark made and changes it. Spark, Parka and a plain map must then agree.

`interop/run --adopt FOLDER` does this to every archive in a folder, in the form of testdata/spark.
"""

import json
import os
import tarfile
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from layout import DELETED, Layout
from metadata_checks import check_listing
from parka_cli import ParkaError, run
from shared_table import SharedTable

TESTDATA = Path(__file__).parent.parent / "testdata" / "spark"
# One of each way in which a table can differ for its next writer.
SAMPLE = [
    "lance_mor_small",
    "v6_mor_bucket",
    "v6_mor_metadata",
    "v6_mor_overwrite_payload",
    "v6_mor_rollback",
    "v8_mor_compaction",
    "v9_cow_hive_encoded",
    "v9_mor_cdc",
    "v9_mor_date_ordering",
    "v9_mor_keys_typed",
    "v9_mor_long_history",
    "v9_mor_non_blocking",
    "v9_mor_partial_updates",
    "v9_mor_pending",
    "v9_mor_record_index",
    "v9_mor_schema_evolution",
    "v9_mor_types",
]


def archives():
    if "PARKA_ADOPT" not in os.environ:
        return [TESTDATA / f"{name}.tar.gz" for name in SAMPLE]
    found = sorted(Path(os.environ["PARKA_ADOPT"]).glob("*.tar.gz"))
    assert found, f"{os.environ['PARKA_ADOPT']} has no *.tar.gz"
    return found


def describe(folder, about, schema):
    options = about.get("write_options", {})
    properties = (folder / "table" / ".hoodie" / "hoodie.properties").read_text()
    index = "global" if "GLOBAL" in options.get("hoodie.index.type", "") else "partition"
    if options.get("hoodie.index.type") == "BUCKET":
        index = f"bucket:{options['hoodie.bucket.index.num.buckets']}:{options['hoodie.bucket.index.hash.field']}"
    return Layout(
        folder / "table",
        pa.schema(field for field in schema if field.name == DELETED or not field.name.startswith("_hoodie_")),
        key=tuple(about["key"]),
        ordering=tuple(about["ordering"]),
        partition=tuple(about["partition"]),
        kind="mor" if about["table_type"] == "MERGE_ON_READ" else "cow",
        version=about["table_version"],
        index=index,
        last_commit_wins="COMMIT_TIME_ORDERING" in properties or "OverwriteWithLatestAvroPayload" in properties,
        variants=tuple(field.name for field in schema if b"variant" in (field.metadata or {})),
    )


def unpack(spark, archive, folder):
    """Return the table, with the rows that Spark read from it in the map, and whether any Hudi read it rightly."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    about = json.loads((folder / "about.json").read_text())
    [query] = [query for query in about["queries"] if query["kind"] == "snapshot"]
    expected = pq.read_table(folder / (query.get("file_from_hudi_1_2_1") or query["file"]))
    table = SharedTable(spark, describe(folder, about, expected.schema))
    readable = bool(
        query.get("file_from_hudi_1_2_1") or not query.get("differs_from_replay") or table.layout.version > 6
    )
    rows = expected.to_pylist() if readable else table.parka.scan()
    table.expect([{name: row[name] for name in table.layout.schema.names} for row in rows])
    return table, readable


def unused(value):
    if isinstance(value, date):
        return value + timedelta(days=10_000)
    return value + ("-new" if isinstance(value, str) else 1_000_000)


def change(table):
    """Delete, update, insert, arrive late and bring a key back, with values taken from other rows."""
    layout = table.layout
    # Spark reads an empty partition value as null, so the map cannot say which it is.
    rows = sorted(
        (row for row in table.rows if all(row[name] is not None for name in layout.partition)), key=table.rank
    )
    earliest, latest = ({name: row[name] for name in layout.ordering} for row in (rows[0], rows[-1]))

    def revised(row, ordering):
        donor = rows[rows.index(row) - 1]
        return donor | {name: row[name] for name in layout.key + layout.partition} | ordering

    deleted, returning, *updated = rows[:-1][:6]
    table.delete(table.parka, [deleted, returning])
    inserted = revised(deleted, latest) | {layout.key[0]: unused(deleted[layout.key[0]])}
    changes = [revised(row, latest) for row in [*updated, returning]] + [revised(rows[-1], earliest), inserted]
    table.upsert(table.parka, changes)


def check(table, readers, read_optimized=False):
    def nulls_for_empty(rows):
        return [row | {name: None for name in table.layout.partition if row[name] == ""} for row in rows]

    for name, reader in readers.items():
        table.assert_rows(name, nulls_for_empty(reader.scan(read_optimized=read_optimized)))


def check_captured(table, since, before):
    """Spark's change data capture query tells of each row that changed, and of whether it is gone."""
    options = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.query.incremental.format": "cdc",
        "hoodie.datasource.read.begin.instanttime": since,
    }
    told = {}
    for event in sorted(table.spark.scan(options=options), key=lambda event: event["ts_ms"]):
        told[table.identity(json.loads(event["before" if event["op"] == "d" else "after"]))] = event["op"] != "d"
    changed = {key for key in before | table.model if before.get(key) != table.model.get(key)}
    assert changed <= told.keys()
    assert told == {key: key in table.model for key in told}


def sound_readers(table):
    """Each Hudi release misreads some of 0.15's own logs. It can judge such a table only once that is compacted."""
    sound = {}
    for name, reader in table.readers.items():
        with suppress(AssertionError):
            check(table, {name: reader})
            sound[name] = reader
    assert sound, "no Hudi release reads the table as it came"
    return sound


@pytest.mark.parametrize("archive", archives(), ids=lambda archive: archive.name.removesuffix(".tar.gz"))
def test_adopted_table(spark, tmp_path, request, archive):
    table, readable = unpack(spark, archive, tmp_path)
    layout, indexes, judges = table.layout, table.layout.indexes(), table.readers
    if layout.version == 6:
        table.attach(request.getfixturevalue("hudi015"))
        judges = sound_readers(table) if readable else {}

    with pytest.raises(ParkaError, match=r"(?s)exit 1: .*parka adopt"):
        table.parka.delete(table.rows[:1])
    table.parka.adopt("--sole-writer")
    since, before = max(instant.completed for instant in layout.instants()), dict(table.model)
    change(table)
    if layout.properties().get("hoodie.table.cdc.enabled") == "true":
        check_captured(table, since, before)
    check(table, {"Parka": table.parka} | judges)
    table.parka.compact()
    check(table, {"Parka": table.parka} | table.readers, read_optimized=True)

    assert layout.pending() == []
    assert (layout.properties()["hoodie.table.version"], layout.indexes()) == (str(layout.version), indexes)
    if indexes:
        check_listing(table)
    run("verify", layout.path)
