"""Parka and Spark take turns on tables that Spark made, whose metadata table and indexes both must keep."""

import pyarrow as pa
import pytest

from metadata_checks import check_listing, check_skipping
from orders import SCHEMA, History, orders
from parka_cli import ParkaError, run

STATISTICS = {"files", "column_stats", "partition_stats"}
RECORD_INDEX = {
    "hoodie.index.type": "GLOBAL_RECORD_LEVEL_INDEX",
    "hoodie.metadata.global.record.level.index.enable": "true",
    "hoodie.metadata.global.record.level.index.min.filegroup.count": "2",
    "hoodie.metadata.global.record.level.index.max.filegroup.count": "2",
    "hoodie.record.index.update.partition.path": "true",
}
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "3"}
# The layout, all that Spark is told beyond it, and the indexes that it then builds.
TABLES = {
    "defaults-cow": ({"kind": "cow", "index": "partition"}, {}, STATISTICS),
    "defaults-mor": ({"index": "partition"}, {}, STATISTICS),
    "record-index": ({"index": "global"}, RECORD_INDEX, STATISTICS | {"record_index"}),
    "buckets": ({"index": "bucket:3"}, BUCKETS, STATISTICS),
    "version-8": ({"index": "partition", "version": 8}, {"hoodie.write.table.version": "8"}, {"files", "column_stats"}),
}


def check_indexes(table, *filters):
    """The newest rows lie outside every older bound, and the oldest outside the bounds of the newest files."""
    oldest, newest = min(table.rows, key=table.rank), max(table.rows, key=table.rank)
    check_listing(table)
    edges = [f"ts <= {oldest['ts']}", f"ts >= {newest['ts']} and note = '{newest['note']}'"]
    check_skipping(table, [*edges, *filters])


@pytest.mark.parametrize("name", TABLES)
def test_turns(share, name):
    layout, options, indexes = TABLES[name]
    table = share(SCHEMA, **layout)
    table.spark.options = options
    history = History(table, seed=7)
    table.create(table.spark, history.new(60))
    built = table.layout.indexes()
    assert built >= indexes
    table.parka.adopt("--sole-writer", *(["--index=partition"] if table.layout.index == "partition" else []))

    table.upsert(table.parka, history.changes() + orders([900, 901], 150, region="west", amount=None))
    table.delete(table.parka, history.live(3))
    table.delete_ordered(table.parka, history.ordered_deletes())
    table.check()
    check_indexes(table, "amount is null", "id >= 'k900'")

    # Spark finds Parka's keys by its index, and recomputes partition statistics from Parka's column statistics.
    table.upsert(table.spark, history.changes() + orders([900], 160, region="west"))
    table.check_parka()

    table.upsert_partial(history.changes()[:12], ["id", "ts", "region", "note"])
    table.evolve(SCHEMA.set(2, pa.field("amount", pa.int64())).append(pa.field("ours", pa.string())))
    table.upsert(table.parka, [row | {"amount": 2**40, "ours": "added"} for row in history.changes()[:4]])
    table.overwrite(table.parka, orders([901, 902], 1, region="west", ours="west"))
    table.check(hudi_rs=False)
    check_indexes(table, "amount > 1000 and ts > 0", "ours = 'added' and ts > 0", "ours is null")

    table.parka.compact()
    table.evolve(table.layout.schema.append(pa.field("theirs", pa.float64())))
    table.upsert(
        table.spark, [row | {"theirs": 0.5} for row in history.changes() + orders([900, 902], 2, region="west")]
    )
    table.check_parka()

    table.upsert(table.parka, history.new(2) + [row | {"theirs": 1.5} for row in history.changes()[:2]])
    table.parka.compact()
    table.check(hudi_rs=False, read_optimized=True)
    check_indexes(table, "theirs > 1 and ts > 0", "ours = 'west' or id = 'k900'")
    assert table.layout.indexes() == built
    assert table.layout.properties()["hoodie.table.version"] == str(table.layout.version)


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_spark_finds_keys_in_parkas_buckets(share, kind):
    """A key that the engines hashed apart would be stored twice."""
    table = share(SCHEMA, kind=kind, key=("id", "amount"), index="bucket:5:id", partition=())

    def rows(ts):
        return [row | {"id": row["id"] + "é日😀"[: number % 4]} for number, row in enumerate(orders(range(80), ts))]

    table.upsert(table.parka, rows(1)[:50])
    table.upsert(table.spark, rows(2)[:70])
    table.upsert(table.parka, rows(3)[::3])
    table.check()
    assert len(table.parka.base_files()) == 5


def test_an_index_that_parka_cannot_keep_is_refused_until_it_is_dropped(share):
    table = share(SCHEMA, index="partition", partition=())
    table.spark.options = {
        "hoodie.metadata.index.bloom.filter.enable": "true",
        "hoodie.metadata.index.bloom.filter.file.group.count": "1",
    }
    table.create(table.spark, orders(range(20), 1))
    before = table.layout.instants(), table.layout.data_files()
    with pytest.raises(ParkaError, match=r"(?s)exit 1: .*--drop-index.bloom_filters"):
        table.parka.adopt("--sole-writer")
    assert (table.layout.instants(), table.layout.data_files()) == before
    table.check_parka()

    run("adopt", table.layout.path, "--sole-writer", "--timeline-zone=UTC", "--drop-index=bloom_filters")
    table.upsert(table.parka, orders(range(15, 30), 2))
    table.upsert(table.spark, orders(range(10, 35), 3))
    assert "bloom_filters" in table.layout.indexes()
    table.check()
