"""Spark travels in time over Parka's commits, and cleans and archives them."""

import pytest

from orders import SCHEMA, History, orders
from parka_cli import arrow
from spark_engine import CLEAN_AND_ARCHIVE

STRATEGIES = "org.apache.hudi.table.action.compact.strategy"


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_time_travel(share, kind):
    table = share(SCHEMA, kind=kind)
    history, states = History(table, seed=6), {}
    for step in (
        lambda: table.upsert(table.parka, history.new(30)),
        lambda: table.upsert(table.parka, history.changes()),
        lambda: table.delete(table.parka, history.live(4)),
        table.parka.compact,
        lambda: table.upsert(table.parka, history.changes()),
    ):
        step()
        states[table.layout.instants()[-1].requested] = table.rows
    assert len(states) == (5 if kind == "mor" else 4)
    for instant, rows in states.items():
        table.assert_rows(f"Spark as of {instant}", table.spark.scan(options={"as.of.instant": instant}), rows)
        table.assert_rows(
            f"Parka as of {instant}", arrow("scan", table.layout.path, "--as-of", instant).to_pylist(), rows
        )


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_incremental_reads(share, kind):
    table = share(SCHEMA, kind=kind)
    batches = [orders(range(20), 1), orders(range(0, 24, 3), 2), orders(range(0, 28, 4), 3), orders([1, 3], 4)]
    times = []
    for number, batch in enumerate(batches):
        table.upsert(table.parka, batch)
        times.append(table.layout.instants()[-1].completed)
        if number == 1:
            # Rows that are only carried into a new base file must not show as changes.
            table.parka.compact()
    for since, until in [(0, 1), (1, 2), (0, 2), (2, 3), (0, 3)]:
        options = {
            "hoodie.datasource.query.type": "incremental",
            "hoodie.datasource.read.begin.instanttime": times[since],
            "hoodie.datasource.read.end.instanttime": times[until],
        }
        want = {row["id"]: row for batch in batches[since + 1 : until + 1] for row in batch}
        table.assert_rows(f"Spark, from {since} to {until},", table.spark.scan(options=options), list(want.values()))
        ours = arrow("scan", table.layout.path, "--since", times[since], "--until", times[until]).to_pylist()
        table.assert_rows(f"Parka, from {since} to {until},", ours, list(want.values()))


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_parka_goes_on_after_spark_cleans_and_archives(share, kind):
    table = share(SCHEMA, kind=kind)
    # Nothing is written to this partition again before its commits are archived.
    table.upsert(table.parka, orders(range(30), 1) + orders([900, 901], 1, region="west"))
    table.upsert(table.parka, orders([900], 2, region="west"))
    early = {instant.requested for instant in table.layout.instants()}
    first_files = set(table.layout.data_files())
    for ts in range(1000, 1006):
        table.upsert(table.parka, orders(range(6), ts))
        if ts % 2:
            table.parka.compact()
    for ts in (1006, 1007):
        rows = orders(range(4), ts)
        table.spark.upsert(rows, CLEAN_AND_ARCHIVE)
        table.expect(rows)
    assert first_files - set(table.layout.data_files()), "Spark cleaned nothing"
    assert not early & {instant.requested for instant in table.layout.instants()}, "Spark archived too little"
    table.check()

    table.upsert(table.parka, orders([900, 901, 902], 1, region="west") + orders(range(3, 40, 4), 2000))
    table.delete(table.parka, orders([1, 2], 0))
    table.check()
    table.parka.compact()
    table.check(read_optimized=True)


def test_logs_whose_commits_were_archived(share):
    """A log's slice goes by its commit's completion time, which then has to come from the history."""
    table = share(SCHEMA)
    table.upsert(table.parka, orders(range(8), 1))
    table.upsert(table.parka, orders([0], 2))
    table.parka.plan_compaction()
    table.upsert(table.parka, orders([0, 2], 3))
    table.parka.execute_plans()
    early = {instant.requested for instant in table.layout.instants()}
    for ts in range(10, 16):
        table.upsert(table.parka, orders([1], ts))
    # Hudi archives nothing newer than the last compaction. These leave the north alone.
    south_only = {
        "hoodie.compact.inline": "true",
        "hoodie.compact.inline.max.delta.commits": "1",
        "hoodie.compaction.strategy": f"{STRATEGIES}.PartitionRegexBasedCompactionStrategy",
        "hoodie.compaction.partition.path.regex": ".*south",
    }
    for ts in range(20, 23):
        rows = orders([1, 3, 5], ts)
        table.spark.upsert(rows, CLEAN_AND_ARCHIVE | south_only)
        table.expect(rows)
    assert not early & {instant.requested for instant in table.layout.instants()}, "Spark archived too little"
    assert len(table.spark.scan("ts = 3", read_optimized=True)) == 0, "the north was compacted"
    table.check()
    table.upsert(table.parka, orders([0], 2) + orders([2, 4], 30))
    table.check()
    table.parka.compact()
    table.check(read_optimized=True)
