"""Hudi 0.15.0 and Parka take turns on tables of version 6. Hudi 1.2.1 and hudi-rs must give the same rows."""

import pytest

from metadata_checks import check_listing
from orders import SCHEMA, History, orders


def take_turns(table, history, sparks_changes):
    table.upsert(table.parka, history.changes())
    table.delete(table.parka, history.live(3))
    table.delete_ordered(table.parka, history.ordered_deletes())
    table.check()
    table.upsert(table.spark, sparks_changes())
    table.delete(table.spark, history.live(3))
    table.check_parka()
    table.upsert(table.parka, history.changes())
    table.delete_ordered(table.parka, history.ordered_deletes())
    table.check()
    if table.layout.kind == "mor":
        table.spark.compact()
        table.check_parka(read_optimized=True)
        table.upsert(table.parka, history.changes())
        table.parka.compact()
        table.check(read_optimized=True)
    assert table.layout.properties()["hoodie.table.version"] == "6"


@pytest.mark.parametrize(("kind", "index"), [("mor", "global"), ("cow", "partition")])
def test_turns_on_parkas_table(share, kind, index):
    table = share(SCHEMA, version=6, kind=kind, index=index)
    history = History(table, seed=8)
    table.upsert(table.parka, history.new(60))
    take_turns(table, history, history.changes)


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_turns_on_a_table_with_sparks_defaults(share, kind):
    """These give a metadata table, and a payload class under which ordering decides only within a batch.

    A copy-on-write table does not record that class, so there Parka orders by event time.
    """
    table = share(SCHEMA, version=6, kind=kind, index="partition", last_commit_wins=kind == "mor")
    table.spark.options = {}
    history = History(table, seed=9)
    table.create(table.spark, history.new(60))
    payload = table.layout.properties().get("hoodie.compaction.payload.class")
    assert payload == ("org.apache.hudi.common.model.OverwriteWithLatestAvroPayload" if kind == "mor" else None)
    table.parka.adopt("--sole-writer", "--index=partition")
    # When 0.15 logs a late row itself, it and the other readers disagree.
    take_turns(table, history, lambda: [row | {"ts": next(history.clock)} for row in history.changes()])
    check_listing(table)


def test_a_deleted_key_returns_below_its_delete(share):
    """Hudi 0.15 keeps no tombstone in a log, so Parka must itself drop a row that an ordered delete beats."""
    table = share(SCHEMA, version=6, partition=())
    table.upsert(table.parka, orders(range(6), 5))
    table.upsert(table.parka, orders([1, 3], 6))
    table.delete_ordered(table.parka, orders([0, 1], 10))
    table.delete(table.parka, orders([2, 3], 0))
    table.parka.upsert(orders([0], 7) + orders([1], 1))
    table.upsert(table.parka, orders([2, 3], 1))
    table.check()


@pytest.mark.parametrize("planner", ["parka", "spark"])
def test_each_executes_the_others_plan(share, planner):
    """A log written meanwhile is named for the plan's instant."""
    table = share(SCHEMA, version=6, partition=())
    table.upsert(table.parka, orders(range(12), 5))
    table.upsert(table.parka, orders(range(0, 12, 2), 6))
    getattr(table, planner).plan_compaction()
    table.upsert(table.parka, orders(range(0, 14, 3), 7))
    table.delete(table.parka, orders([1, 2], 0))
    assert len(table.layout.pending()) == 1
    # hudi-rs misses the logs that follow a pending plan.
    table.check(hudi_rs=False)
    (table.spark if planner == "parka" else table.parka).execute_plans()
    assert table.layout.pending() == []
    table.check()
