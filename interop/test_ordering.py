"""Both engines pick the same winner, for each type of ordering column and each kind of delete."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from layout import DELETED
from orders import SCHEMA, orders

# Each type's values, rising with a rank from 0 to 9. Rank 5 is zero where the type has one.
ORDERINGS = {
    "long": (pa.int64(), lambda rank: (rank - 5) * 2**40),
    "int": (pa.int32(), lambda rank: rank - 5),
    # UTF-16 would put the last four before the two that precede them.
    "string": (pa.string(), lambda rank: ["", "10", "9", "Z", "\uff5d", "\uff5e", "😀", "😁", "😂", "😃"][rank]),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        lambda rank: datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=rank - 5),
    ),
    "date": (pa.date32(), lambda rank: date(1970, 1, 1) + timedelta(days=rank - 5)),
    "decimal": (pa.decimal128(12, 2), lambda rank: Decimal(rank - 5).scaleb(-2)),
    "double": (pa.float64(), lambda rank: (rank - 5) / 8),
}


def ordered_by(kind):
    return SCHEMA.set(1, pa.field("ts", kind))


def compete(table, rows, hudi_rs=True):
    """Deletes at rank 5 meet rows of ranks 4, 5 and 6, in base files, our logs and Spark's logs."""
    table.upsert(table.parka, [row for n in range(3) for row in rows([n], 4 + n)] + rows(range(3, 20), 2))
    table.upsert(table.parka, [row for n in range(3) for row in rows([3 + n], 4 + n)] + rows([10], 1) + rows([11], 2))
    table.upsert(table.spark, [row for n in range(3) for row in rows([6 + n], 4 + n)] + rows([12], 1) + rows([13], 2))
    table.delete_ordered(table.parka, rows(range(9), 5) + rows([14, 15], 7) + rows([16], 1) + rows([99], 7))
    table.delete(table.parka, rows([17], 0))
    assert len(table.rows) == 11
    table.check(hudi_rs)
    table.upsert(table.parka, rows([0, 14], 8) + rows([2, 5, 8], 5))
    table.check(hudi_rs)
    table.spark.compact()
    table.check_parka(read_optimized=True)


@pytest.mark.parametrize("name", ORDERINGS)
def test_ordered_deletes(share, name):
    kind, value = ORDERINGS[name]
    compete(share(ordered_by(kind), partition=()), lambda numbers, rank: orders(numbers, value(rank)))


def test_two_ordering_columns(share):
    table = share(SCHEMA.append(pa.field("seq", pa.string())), ordering=("ts", "seq"), partition=())
    # hudi-rs refuses several ordering columns.
    compete(table, lambda numbers, rank: orders(numbers, rank // 3, seq="abc"[rank % 3]), hudi_rs=False)


# Spark cannot write a delete ordered by a date, and its own delete at int 0 is unconditional.
@pytest.mark.parametrize("name", ["string", "timestamp", "decimal", "double"])
def test_sparks_ordered_deletes(share, name):
    kind, value = ORDERINGS[name]
    table = share(ordered_by(kind).append(pa.field(DELETED, pa.bool_())), partition=())
    table.upsert(
        table.parka, [row for n in range(3) for row in orders([n], value(6 + n))] + orders([3, 4, 5], value(2))
    )
    table.upsert(table.parka, [row for n in range(3) for row in orders([3 + n], value(6 + n))])
    table.delete_ordered(table.spark, orders(range(6), value(7)))
    assert len(table.rows) == 2
    table.check_parka()
    table.parka.compact()
    table.check(read_optimized=True)


@pytest.mark.parametrize("compactor", ["parka", "spark"])
def test_a_delete_in_a_log_beats_later_rows_below_it_until_compaction(share, compactor):
    table = share(SCHEMA)
    table.upsert(table.parka, orders(range(4), 5))
    table.delete_ordered(table.parka, orders([0], 10))
    table.parka.upsert(orders([0], 7))
    table.check()
    getattr(table, compactor).compact()
    table.check(read_optimized=True)
    table.upsert(table.parka, orders([0], 7))
    table.check()


@pytest.mark.parametrize(
    ("kind", "index", "deleter"),
    [("mor", "global", "parka"), ("mor", "global", "spark"), ("mor", "partition", "parka"), ("cow", "global", "parka")],
)
def test_a_deleted_key_returns_below_its_old_row(share, kind, index, deleter):
    """Hudi folds a slice's logs first, so a delete and a low row that are merely logged revive the base row."""
    table = share(SCHEMA, kind=kind, index=index)
    table.upsert(table.parka, orders(range(12), 50))
    table.upsert(table.parka, orders([2, 3, 4], 60))
    table.delete(getattr(table, deleter), orders([0, 1, 2, 6], 60))
    table.upsert(table.parka, orders([0, 2], 10) + orders([1], 10, region="north") + orders([4, 8], 70))
    table.check()
    # The row that returned is now the one to beat.
    table.upsert(table.spark, orders([0], 20) + orders([2], 5))
    table.check_parka()
    if kind == "mor":
        table.spark.compact()
        table.check_parka(read_optimized=True)


@pytest.mark.parametrize("planner", ["parka", "spark"])
def test_a_deleted_key_returns_below_its_old_row_while_a_plan_is_pending(share, planner):
    table = share(SCHEMA)
    table.upsert(table.parka, orders(range(8), 50))
    table.delete(table.parka, orders([0], 50))
    getattr(table, planner).plan_compaction()
    table.delete(table.parka, orders([2], 50))
    table.upsert(table.parka, orders([0, 2], 10) + orders([4], 60))
    table.check()
    (table.spark if planner == "parka" else table.parka).execute_plans()
    assert table.layout.pending() == []
    table.check()


@pytest.mark.parametrize("spark_writes", ["while pending", "afterwards"])
@pytest.mark.parametrize("index", ["global", "partition"])
def test_spark_finds_a_key_that_returned_while_a_plan_was_pending(share, index, spark_writes):
    """Spark's indexes read base files alone, and the plan drops the deleted keys from theirs."""
    table = share(SCHEMA, index=index)
    table.upsert(table.parka, orders(range(8), 50))
    table.delete(table.parka, orders([0, 1], 50))
    table.parka.plan_compaction()
    # One returns above its old row and one below, each in a file group of its own.
    table.upsert(table.parka, orders([0], 60) + orders([1], 10))
    if spark_writes == "afterwards":
        table.parka.execute_plans()
    table.upsert(table.spark, orders([0, 1], 70))
    table.check()
