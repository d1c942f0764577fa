"""Spark reads what Parka has clustered, cleaned, archived, restored and purged, and goes on writing to it."""

import pytest

from metadata_checks import check_listing, check_skipping
from orders import REGIONS, SCHEMA, History, orders
from parka_cli import run
from spark_engine import CLEAN_AND_ARCHIVE

TABLES = {
    "mor": {},
    "cow-metadata": {"kind": "cow", "metadata": True},
    "mor-metadata": {"metadata": True},
    "version-6-mor": {"version": 6},
    "version-6-mor-metadata": {"version": 6, "metadata": True},
}


def check(table):
    assert table.layout.pending() == []
    table.check()
    if table.layout.metadata:
        check_listing(table)
    else:
        run("verify", table.layout.path)


def completed(table):
    return [instant.requested for instant in table.layout.instants() if instant.completed]


def cluster_clean_and_archive(table, history):
    for _ in range(3):
        table.insert(history.new(12))
    table.upsert(table.parka, history.changes())
    first_files, early = set(table.layout.data_files()), completed(table)
    table.parka.write("cluster", "--sort-by=amount")
    assert table.layout.instants()[-1].action == "replacecommit"
    assert len(table.parka.base_files()) == len(REGIONS)
    check(table)

    for number in range(1, 61):
        table.upsert(table.parka, [history.revised(row, next(history.clock)) for row in history.live(2)])
        if number % 14 == 0:
            table.parka.compact()
    table.parka.write("clean", "--keep-commits=2")
    run("maintain", table.layout.path)
    assert not first_files & set(table.layout.data_files()), "the replaced files were not cleaned"
    assert not set(early) & set(completed(table)), "too little was archived"
    assert set(table.spark.archived_instants()) >= set(early)
    check(table)


def restore_and_roll_back(table, history):
    run("savepoint", table.layout.path, saved := table.layout.last_commit())
    rows = dict(table.model)
    table.upsert(table.parka, history.changes() + orders([900], 1, region="west"))
    table.parka.compact()
    table.delete(table.parka, history.live(3))
    table.parka.write("cluster", "--sort-by=ts")
    run("restore", table.layout.path, saved)
    table.model = rows
    check(table)

    table.parka.upsert(history.changes())
    run("rollback", table.layout.path, table.layout.last_commit())
    run("savepoint", table.layout.path, saved, "--delete")


@pytest.mark.parametrize("name", TABLES)
def test_spark_goes_on_after_parkas_upkeep(share, name):
    table = share(SCHEMA, index="partition", **TABLES[name])
    history = History(table, seed=10)
    cluster_clean_and_archive(table, history)
    table.upsert(table.spark, history.changes())
    table.check_parka()
    restore_and_roll_back(table, history)

    # Spark's cleaner starts from Parka's last clean, and its archiver adds to Parka's history.
    before, rows = completed(table), history.changes()
    table.spark.upsert(rows, CLEAN_AND_ARCHIVE)
    table.expect(rows)
    assert set(before) - set(completed(table)), "Spark archived nothing"
    table.check_parka()

    table.upsert(table.parka, history.changes())
    run("purge", table.layout.path, "--where", "amount = 3")
    table.model = {identity: row for identity, row in table.model.items() if row["amount"] != 3}
    check(table)
    if "column_stats" in table.layout.indexes():
        check_skipping(table, ["ts < 10000", "amount = 4 and ts >= 10000"])
