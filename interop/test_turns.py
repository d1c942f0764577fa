"""Parka and Spark take turns on one table. After each turn every reader matches a plain map."""

import pytest

from orders import SCHEMA, WITH_DELETE_FLAG, History, orders
from spark_engine import required_options


def take_a_turn(table, history, engine, amount):
    table.upsert(engine, history.changes())
    table.check()
    table.delete(engine, history.live(3))
    table.delete_ordered(engine, history.ordered_deletes())
    if engine is table.parka:
        table.delete_where(engine, f"amount = {amount}", lambda row: row["amount"] == amount)
    table.check()


@pytest.mark.parametrize("index", ["global", "partition"])
@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_turns(share, kind, index):
    table = share(WITH_DELETE_FLAG, kind=kind, index=index)
    history = History(table, seed=1)
    table.upsert(table.parka, history.new(60))
    table.check()
    for amount, engine in enumerate([table.parka, table.spark, table.parka]):
        take_a_turn(table, history, engine, amount)
    if kind == "mor":
        table.parka.compact()
        table.check(read_optimized=True)
        table.upsert(table.parka, history.changes())
        table.spark.compact()
        table.check(read_optimized=True)
    # Spark must find the keys that Parka moved and brought back.
    table.upsert(table.spark, history.changes())
    table.check_parka()


@pytest.mark.parametrize("planner", ["parka", "spark"])
def test_each_executes_the_others_plan(share, planner):
    table = share(SCHEMA)
    planning, executing = (table.parka, table.spark) if planner == "parka" else (table.spark, table.parka)
    history = History(table, seed=2)
    table.upsert(table.parka, history.new(40))
    table.upsert(table.parka, history.changes())
    table.delete(table.spark, history.live(3))
    planned_rows = table.rows

    planning.plan_compaction()
    [plan] = table.layout.pending()
    for engine in (table.parka, table.spark):
        table.upsert(engine, history.changes())
        table.delete(table.parka, history.live(2))
        table.check()
    assert table.layout.pending() == [plan]

    executing.execute_plans()
    assert table.layout.pending() == []
    assert table.layout.data_files(f"*_{plan}.parquet")
    table.check()
    table.assert_rows("Spark as of the plan", table.spark.scan(options={"as.of.instant": plan}), planned_rows)

    table.parka.compact()
    table.check(read_optimized=True)


def test_unpartitioned_copy_on_write(share):
    """The tests of ordering and of keys do the same on merge-on-read."""
    table = share(SCHEMA, kind="cow", partition=())
    history = History(table, seed=3)
    table.upsert(table.parka, history.new(30))
    for engine in (table.spark, table.parka):
        table.upsert(engine, history.changes())
        table.delete(engine, history.live(3))
        table.check()


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_without_an_ordering_column_the_last_commit_wins(share, kind):
    table = share(SCHEMA, kind=kind, ordering=())
    history = History(table, seed=4)
    table.upsert(table.parka, history.new(30))
    for engine in (table.parka, table.spark, table.parka):
        # Which of two rows in one batch Spark keeps is not defined.
        table.upsert(engine, list({row["id"]: row for row in history.changes()}.values()))
        table.delete(engine, history.live(3))
        table.check()
    table.parka.compact()
    table.check(read_optimized=True)


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_spark_needs_only_the_required_options(share, kind):
    """Spark's other defaults hold here: it packs new rows into our small files, and compacts and cleans by itself."""
    table = share(SCHEMA, kind=kind)
    table.spark.options = required_options(table.layout)
    history = History(table, seed=5)
    table.upsert(table.parka, history.new(30))
    # Spark compacts after five commits.
    for engine in (table.spark, table.parka, table.parka, table.spark, table.parka):
        table.upsert(engine, history.changes())
        table.check_parka()
    table.check()
    assert "commit" in {instant.action for instant in table.layout.instants()}


@pytest.mark.parametrize(("index", "bloom"), [("partition", "BLOOM"), ("global", "GLOBAL_BLOOM")])
def test_sparks_bloom_index_finds_keys_in_our_files(share, index, bloom):
    """A key that the footer's range or filter missed would be inserted twice."""
    table = share(SCHEMA, index=index)
    table.spark.options["hoodie.index.type"] = bloom
    # Every length modulo four, bytes above 127 in the hash's tail, and a largest key that differs in UTF-16's order.
    keys = [f"{number}{tail}" for number in range(300) for tail in ("", "é", "日", "😀")] + ["\uff5e", "😀", "!"]

    def rows(ts):
        return [row | {"id": key} for row, key in zip(orders(range(len(keys)), ts, region="north"), keys, strict=True)]

    table.upsert(table.parka, rows(1))
    table.upsert(table.spark, rows(2))
    table.check_parka()
    table.parka.compact()
    table.upsert(table.spark, rows(3))
    table.check()


def merge_into(table, name, assignments):
    keys = "values ('k002', 2, 'north'), ('k003', 3, 'south') s(id, amount, region)"
    source, update = f"select *, 5L ts, 'merged' note from {keys}", f"update set {assignments}"
    table.spark.session.sql(f"merge into {name} t using ({source}) s on t.id = s.id when matched then {update}")
    table.expect([row | {"ts": 5, "note": "merged"} for row in table.rows if row["id"] in ("k002", "k003")])


def test_spark_sql_statements(share, spark):
    table = share(SCHEMA, index="partition")
    table.upsert(table.parka, orders(range(12), 1))
    table.upsert(table.parka, orders(range(0, 12, 3), 2))
    with table.spark.in_catalog() as name:
        spark.sql(f"delete from {name} where amount = 1")
        table.model = {key: row for key, row in table.model.items() if row["amount"] != 1}
        merge_into(table, name, "*")
    table.check()
    table.upsert(table.parka, orders([2, 4], 6) + orders([3], 4))
    table.parka.compact()
    table.check(read_optimized=True)


def test_sparks_partial_updates(share):
    """A MERGE INTO that sets only some columns logs only those."""
    table = share(SCHEMA, index="partition")
    table.upsert(table.parka, orders(range(12), 1))
    with table.spark.in_catalog() as name:
        merge_into(table, name, "t.ts = s.ts, t.note = s.note")
    table.check_parka()
    table.upsert(table.parka, orders([2, 4], 6))
    table.parka.compact()
    table.check(read_optimized=True)
