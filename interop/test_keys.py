"""Both engines spell keys and partition folders alike. Where they did not, a row would appear twice."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from orders import SCHEMA, orders

INSTANTS = [
    datetime(2023, 6, 7, 13, tzinfo=UTC),
    datetime(2024, 1, 2, 3, 4, 5, 123456, UTC),
    datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
]
KEYS = {
    "string": (pa.string(), ["plain", " padded ", "a:b", "a,b", "é日😀", "null", "x" * 300]),
    "int": (pa.int32(), [0, -1, 2**31 - 1, -(2**31)]),
    "long": (pa.int64(), [0, -1, 2**63 - 1, -(2**63)]),
    "boolean": (pa.bool_(), [True, False]),
    "float": (pa.float32(), [0.0, 1.5, 0.10000000149011612, 1e10, 2.0**-14, 1e7, 9999999.0]),
    "double": (pa.float64(), [0.0, -1.5, 0.1, 100.0, 1e7, 9999999.0, 1e-3, 1e-4, 1.2345e10, 1e300]),
    "decimal": (
        pa.decimal128(20, 8),
        [Decimal(text).quantize(Decimal("1e-8")) for text in ("0", "1.5", "-1e-8", "1e-6", "1e10")],
    ),
    "date": (pa.date32(), [date(2024, 1, 2), date(1969, 12, 31), date(9999, 12, 31)]),
    "timestamp": (pa.timestamp("us", "UTC"), INSTANTS),
    "local_timestamp": (pa.timestamp("us"), [instant.replace(tzinfo=None) for instant in INSTANTS]),
    "bytes": (pa.binary(), [b"\x00", b"\xff\xfe", b"text"]),
}


def write_in_turn(table, rows, hudi_rs=True):
    """Each engine updates rows that the other inserted."""
    table.upsert(table.parka, rows(1)[::2])
    table.upsert(table.spark, rows(2))
    table.check_parka()
    table.upsert(table.parka, rows(3))
    table.check(hudi_rs)


@pytest.mark.parametrize("name", ["string", "long", "double", "decimal", "date", "timestamp"])
def test_simple_key(share, name):
    kind, values = KEYS[name]
    table = share(SCHEMA.set(0, pa.field("id", kind)), partition=())
    write_in_turn(table, lambda ts: [row for value in values for row in orders([0], ts, id=value)])


@pytest.mark.parametrize("partition", [(), ("region",)], ids=["unpartitioned", "partitioned"])
def test_composite_key_of_every_type(share, partition):
    fields = [pa.field(f"k_{name}", kind) for name, (kind, _) in KEYS.items()]
    table = share(pa.schema([*SCHEMA, *fields]), key=tuple(field.name for field in fields), partition=partition)

    def rows(ts):
        parts = [{f"k_{name}": values[n % len(values)] for name, (_, values) in KEYS.items()} for n in range(10)]
        # Each key comes in an even and in an odd place, so that each engine is first to write every value.
        parts = [part | {"k_int": part["k_int"] ^ copy} for part in parts for copy in (0, 1)]
        return [row | part for row, part in zip(orders(range(20), ts), parts, strict=True)]

    # hudi-rs panics on a local timestamp.
    write_in_turn(table, rows, hudi_rs=False)


def test_composite_key_with_an_empty_part(share):
    table = share(SCHEMA.append(pa.field("part", pa.string())), key=("id", "part"))
    write_in_turn(table, lambda ts: orders(range(2), ts, part="") + orders(range(2), ts, part="x"))


def test_one_key_column_with_two_partition_columns(share):
    """This selects Hudi's complex key generator, which in table version 9 prefixes even a lone key column."""
    table = share(SCHEMA, partition=("region", "amount"))
    write_in_turn(table, lambda ts: orders(range(4), ts))


ODD_TEXT = [
    "a/b",
    "/",
    "..",
    ".",
    "../../up",
    "100%",
    "%2F",
    "a b",
    " lead",
    "a:b",
    "a=b",
    "a+b",
    "it's",
    '#?*[]{}^\\"',
    "é日😀",
    "tab\there",
    ".hoodie",
]
PARTITIONS = {
    "string": (pa.string(), [*ODD_TEXT, "2023-06-07 13:00:00", None]),
    "int": (pa.int32(), [-1, 0, 7, None]),
    "boolean": (pa.bool_(), [True, False]),
    "decimal": (pa.decimal128(6, 2), [Decimal("1.50"), Decimal("-0.01")]),
    "date": (pa.date32(), [date(2024, 1, 2), date(1969, 12, 31), None]),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        [*(t.replace(microsecond=t.microsecond // 1000 * 1000) for t in INSTANTS), None],
    ),
}


def equals(value):
    """A filter that both engines parse. Only Spark reads a backslash as an escape."""
    if value is None:
        return "region is null"
    if isinstance(value, bool | int | Decimal):
        return f"region = {value}"
    text = value.isoformat() if isinstance(value, date) else value
    return "region = '" + text.replace("'", "''") + "'"


@pytest.mark.parametrize("name", PARTITIONS)
def test_partition_values(share, name):
    kind, values = PARTITIONS[name]
    table = share(SCHEMA.set(4, pa.field("region", kind)), index="partition")

    def rows(ts):
        return [row for n, value in enumerate(values) for row in orders([2 * n, 2 * n + 1], ts, region=value)]

    write_in_turn(table, rows)
    folders = {file.parent for file in table.layout.data_files()}
    assert len(folders) == len(values)
    assert {folder.parent for folder in folders} == {table.layout.path}

    wanted = {equals(value): [row for row in table.rows if row["region"] == value] for value in values}
    for where, want in wanted.items():
        table.assert_rows(f"Parka, where {where},", table.parka.scan(where), want)
    # Hudi throws on any filter of a decimal partition column, in its own tables too.
    if name != "decimal":
        escaped = [where.replace("\\", "\\\\").replace("''", "\\'") for where in wanted]
        for (where, want), got in zip(wanted.items(), table.spark.scan_each(escaped), strict=True):
            table.assert_rows(f"Spark, where {where},", got, want)
    table.parka.compact()
    table.check(read_optimized=True)


def test_empty_and_null_partition_values_share_a_folder(share):
    table = share(SCHEMA, index="partition")

    def rows(ts):
        return orders([0, 1], ts, region="") + orders([2, 3], ts, region=None)

    table.upsert(table.parka, rows(1)[::2])
    table.upsert(table.spark, rows(2))
    table.upsert(table.parka, rows(3))
    assert {file.parent.name for file in table.layout.data_files()} == {"region=__HIVE_DEFAULT_PARTITION__"}
    table.assert_rows("Parka", table.parka.scan())
    table.assert_rows("Parka, where empty,", table.parka.scan("region = ''"), table.rows[::2])
    table.assert_rows("Parka, where null,", table.parka.scan("region is null"), table.rows[1::2])
    table.assert_rows("hudi-rs", table.hudi_rs_scan())
    # Spark takes the value from the folder's name, as it does in its own tables.
    table.assert_rows("Spark", table.spark.scan("region is null"), [row | {"region": None} for row in table.rows])
