"""Every column type passes between the engines unchanged."""

from functools import partial

import pyarrow as pa
import pytest

from orders import lance_index, relay, with_columns
from values import random_orders

POINT = pa.struct({"x": pa.float64(), "label": pa.string(), "price": pa.decimal128(9, 3), "day": pa.date32()})
SCALARS = {
    "flag": pa.bool_(),
    "small": pa.int32(),
    "big": pa.int64(),
    "single": pa.float32(),
    "twice": pa.float64(),
    "text": pa.string(),
    "blob": pa.binary(),
    "day": pa.date32(),
    "instant": pa.timestamp("us", "UTC"),
    "cents": pa.decimal128(4, 2),
    "money": pa.decimal128(18, 4),
    "huge": pa.decimal128(38, 10),
}
NESTED = {
    "tags": pa.list_(pa.string()),
    "grid": pa.list_(pa.list_(pa.int32())),
    "point": POINT,
    "points": pa.list_(POINT),
    "deep": pa.struct({"inner": POINT, "days": pa.list_(pa.date32())}),
}
MAPS = {
    "counts": pa.map_(pa.string(), pa.int64()),
    "places": pa.map_(pa.string(), POINT),
    "groups": pa.map_(pa.string(), pa.list_(pa.float32())),
}


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_every_type(share, kind):
    """The table must store milliseconds as microseconds, or Spark refuses to write to it."""
    columns = SCALARS | NESTED | MAPS | {"millis": pa.timestamp("ms", "UTC")}
    relay(share(with_columns(columns), kind=kind), partial(random_orders, columns))


def test_local_and_nested_timestamps(share):
    columns = {"local": pa.timestamp("us"), "visits": pa.list_(pa.struct({"at": pa.timestamp("us", "UTC")}))}
    # hudi-rs reads neither.
    relay(share(with_columns(columns), partition=()), partial(random_orders, columns), hudi_rs=False)


def test_null_list_elements(share, spark):
    """Hudi writes two-level Parquet lists, which cannot hold a null element, unless told otherwise."""
    setting, hadoop = "parquet.avro.write-old-list-structure", spark.sparkContext._jsc.hadoopConfiguration()
    table = share(with_columns(NESTED), partition=())
    table.spark.options[setting] = "false"
    hadoop.set(setting, "false")
    try:
        relay(table, partial(random_orders, NESTED, null_elements=0.3))
    finally:
        hadoop.unset(setting)


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_lance_base_files(share, kind):
    """Through Hudi 1.2.1 and lance-core 4.0.0, with a stand-in for lance-spark."""
    columns = SCALARS | {name: NESTED[name] for name in ("tags", "grid", "points")}
    table = share(with_columns(columns), kind=kind, base_format="lance", index=lance_index(kind))
    relay(table, partial(random_orders, columns))
    assert table.layout.data_files("*.lance")
    assert not table.layout.data_files("*.parquet")


def test_spark_reads_null_structs_in_lance(share):
    """They need Lance 2.1. Hudi writes 2.0, which loses them, so only Parka writes here."""
    table = share(with_columns(NESTED), base_format="lance")
    table.upsert(table.parka, random_orders(NESTED, range(40), 1, null_elements=0.3))
    table.upsert(table.parka, random_orders(NESTED, range(0, 40, 3), 2, null_elements=0.3))
    table.check()
    table.parka.compact()
    table.check(read_optimized=True)
