"""VARIANT columns in Spark and DuckDB."""

import json
import random

import duckdb
import pyarrow as pa
import pytest

from orders import order, relay, with_columns

SCHEMA = with_columns({"payload": pa.string(), "extra": pa.string()})
VARIANTS = ("payload", "extra")
DOCUMENTS = [
    None,
    "null",
    "true",
    "{}",
    "[]",
    '""',
    json.dumps("é日😀\n" + "x" * 64),
    "[0, -128, 128, 32768, 2147483648, 9223372036854775807, 9223372036854775808]",
    "[0.5, -1.10, 123456789.123456789, 12345678901234567890.123456789, 1.5e300]",
    '{"z": 1, "a": {"b": [null, {"c": false}]}, "é": 2, "Mid": 3, "": 4}',
    json.dumps(list(range(300))),
    json.dumps({f"key{number}": number for number in reversed(range(300))}),
    json.dumps({"long": "y" * 70_000, "after": 1}),
]


def rows(numbers, ts):
    rng = random.Random(ts)
    return [
        order(number, ts, payload=DOCUMENTS[(number + ts) % len(DOCUMENTS)], extra=rng.choice(DOCUMENTS[:10]))
        for number in numbers
    ]


@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_spark_reads_upserts_and_compacts(share, kind):
    table = share(SCHEMA, variants=VARIANTS, kind=kind)
    # hudi-rs gives a variant's bytes, not its value.
    relay(table, rows, hudi_rs=False)
    assert dict(table.spark.load().dtypes)["payload"] == "variant"


def test_paths_select_the_same_rows(share):
    """Spark finds a field of a large object by binary search, which needs our keys in its order."""
    table = share(SCHEMA, variants=VARIANTS)
    table.upsert(table.parka, rows(range(30), 1))
    table.upsert(table.spark, rows(range(0, 30, 2), 2))
    table.upsert(table.parka, rows(range(0, 30, 3), 3))
    for ours, theirs, document in [
        ("payload.key17 = 17", "try_variant_get(payload, '$.key17', 'int') = 17", DOCUMENTS[11]),
        ("payload.a.b[1].c = false", "not try_variant_get(payload, '$.a.b[1].c', 'boolean')", DOCUMENTS[9]),
        ("payload.after = 1", "try_variant_get(payload, '$.after', 'int') = 1", DOCUMENTS[12]),
        ("payload is null", "payload is null", None),
    ]:
        want = [row for row in table.rows if row["payload"] == document]
        assert want
        table.assert_rows(f"Spark, where {theirs},", table.spark.scan(theirs), want)
        table.assert_rows(f"Parka, where {ours},", table.parka.scan(ours), want)


def test_duckdb_reads_an_annotated_base_file_as_variant(share):
    table = share(SCHEMA, variants=VARIANTS, partition=(), settings={"parquet.variant.annotate": "true"})
    table.upsert(table.parka, rows(range(30), 1))
    table.upsert(table.parka, rows(range(0, 30, 2), 2))
    table.parka.compact()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        relation = database.read_parquet([str(file) for file in table.parka.base_files()])
        types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        got = relation.select("* replace (payload::json::text as payload, extra::json::text as extra)").to_arrow_table()
    assert [types[name] for name in VARIANTS] == ["VARIANT", "VARIANT"]

    def nulls_alike(rows):
        """DuckDB has one null where a variant has two."""
        return [row | {name: row[name] or "null" for name in VARIANTS} for row in rows]

    table.assert_rows("DuckDB", nulls_alike(got.to_pylist()), nulls_alike(table.rows))
