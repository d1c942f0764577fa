"""Other engines read Parka's tables by the snippets of docs/engines.md."""

import json
import os
import re
import shlex
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hudi015 import RemoteSpark
from layout import Layout
from minio_server import KEY, SECRET
from parka_cli import json_lines, run
from snippets import PAGE, SNIPPETS, Trips, snippet
from spark_engine import Spark

ARROW = "trips.to_pylist()"


@pytest.fixture
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Trips(tmp_path)


def spark_rows(spark, name):
    scope = {"spark": spark, "os": os}
    exec(snippet(name), scope)
    return [row.asDict() for row in scope["trips"].collect()]


def layout_of(trips):
    schema = pa.schema(
        {"id": pa.int64(), "city": pa.string(), "fare": pa.int64(), "note": pa.string(), "tip": pa.float64()}
    )
    return Layout(Path(trips.location), schema, ordering=(), partition=("city",), version=6)


def refill(trips, engine):
    """Spark reads and rewrites the emptied group, whose file has a row group without rows for Daft's sake."""
    trips.assert_rows(engine.scan())
    trips.rows[30] = {"id": 30, "city": "Rome"}
    options = {"hoodie.write.table.version": "6", "hoodie.combine.before.upsert": "false"}
    engine.upsert([trips.rows[30]], options | {"hoodie.parquet.small.file.limit": "100000000"})
    assert len({file.name.split("_")[0] for file in Path(trips.location).glob("city=Rome/*.parquet")}) == 1
    trips.assert_rows(engine.scan())
    trips.assert_rows(json_lines("scan", trips.location))


def daft_rows(trips):
    return trips.python(snippet("daft"), ARROW, f"{shlex.quote(os.environ['PARKA_DAFT_PYTHON'])} report.py")


def test_every_snippet_has_a_test():
    tests = "".join(Path(__file__).with_name(name).read_text() for name in ("test_engines.py", "test_catalogs.py"))
    assert PAGE.count("```") == 2 * len(SNIPPETS)
    assert [name for name in SNIPPETS if f'"{name}"' not in tests] == []


def test_hudi_015_reads_a_table_for_athena(trips, hudi015):
    printed = trips.shell(snippet("describe"))
    assert re.sub(" +", " ", snippet("described")) in re.sub(" +", " ", printed)
    trips.change()
    trips.assert_rows(RemoteSpark(hudi015, layout_of(trips)).scan())


def test_hudi_015_writes_to_a_table_for_daft(trips, hudi015):
    trips.create("--for=daft,athena", "--ordering=id")
    trips.change()
    refill(trips, RemoteSpark(hudi015, layout_of(trips)))


def test_spark_writes_to_a_table_for_daft(trips, spark):
    trips.create("--for=daft")
    trips.change()
    refill(trips, Spark(spark, layout_of(trips)))


def test_spark_and_hudi_rs(trips, spark):
    trips.create("--for=spark")
    trips.change()
    trips.assert_rows(spark_rows(spark, "spark"))
    trips.assert_rows(trips.python(snippet("hudi-rs"), ARROW))


def test_daft(trips):
    trips.create("--for=daft")
    trips.change()
    assert "daft" in trips.readers()
    trips.assert_rows(daft_rows(trips))

    trips.upsert([trips.rows[0] | {"note": "never committed"}])
    max(Path(trips.location).glob(".hoodie/*.commit")).unlink()
    assert {"daft", "clickhouse"}.isdisjoint(trips.readers())
    assert "never committed" in [row["note"] for row in daft_rows(trips)]


def test_daft_fails_where_describe_says_so(trips):
    trips.create("--table-version=6", "--type=cow")
    trips.change()
    assert "daft" not in trips.readers()
    with pytest.raises(RuntimeError, match="daft/io/hudi"):
        daft_rows(trips)


def test_clickhouse(tmp_path, minio):
    trips = Trips(tmp_path, f"{minio.url}/trips")
    code = snippet(
        "clickhouse", {"http://localhost:9000/lake": f"{minio.endpoint}/{minio.name}", "KEY": KEY, "SECRET": SECRET}
    )
    trips.create("--for=clickhouse")
    trips.change()
    assert "clickhouse" in trips.readers()
    trips.assert_rows(trips.python(code, ARROW))


def test_duckdb_reads_base_files(trips):
    trips.create("--for=duckdb")
    trips.change()
    assert "duckdb" not in trips.readers()
    trips.upsert([trips.rows[0] | {"details": {"a": [1, "x"]}}], "--variant-columns=details")
    rows = trips.python(snippet("duckdb-files"), "[dict(zip(trips.columns, row)) for row in trips.fetchall()]")
    trips.assert_rows(rows)
    assert [row["details"] for row in rows if row["details"]] == [{"a": [1, "x"]}]
    assert "duckdb" in trips.readers()


# Each column's Arrow type and value, then its type in DuckDB and in Polars.
TYPED = {
    "count": (pa.int32(), -7, "INTEGER", "Int32"),
    "ratio": (pa.float32(), 0.5, "FLOAT", "Float32"),
    "paid": (pa.bool_(), True, "BOOLEAN", "Boolean"),
    "price": (pa.decimal128(12, 3), Decimal("-1.250"), "DECIMAL(12,3)", "Decimal(precision=12, scale=3)"),
    "day": (pa.date32(), date(1969, 1, 31), "DATE", "Date"),
    "at": (
        pa.timestamp("us", "UTC"),
        datetime(2026, 1, 31, 1, 2, 3, 4, UTC),
        "TIMESTAMP WITH TIME ZONE",
        "Datetime(time_unit='us', time_zone='UTC')",
    ),
    "local": (pa.timestamp("us"), datetime(2026, 1, 31, 1), "TIMESTAMP", "Datetime(time_unit='us', time_zone=None)"),
    "raw": (pa.binary(), b"\0\xff", "BLOB", "Binary"),
    "tags": (pa.list_(pa.field("element", pa.string())), ["a", None], "VARCHAR[]", "List(String)"),
    "size": (pa.struct({"w": pa.int64()}), {"w": 3}, "STRUCT(w BIGINT)", "Struct({'w': Int64})"),
}
DETAILS = {"a": [1, "x"]}
VARIANT_BYTES = "struct<metadata: binary not null, value: binary not null>"
POLARS_BYTES = "Struct({'metadata': Binary, 'value': Binary})"
# How each tool gives its rows, and then its types.
RESULTS = {
    "duckdb": "trips.select('* replace (details::json::text as details)').to_arrow_table().to_pylist(),"
    " dict(zip(trips.columns, map(str, trips.types)))",
    "polars": "trips.to_dicts(), {name: str(kind) for name, kind in trips.schema.items()}",
    "pandas": "trips.to_dict('records'), {name: str(kind.pyarrow_dtype) for name, kind in trips.dtypes.items()}",
}


@pytest.mark.parametrize(
    ("name", "vector", "variant"),
    [
        ("duckdb-pipe", "FLOAT[2]", "VARIANT"),
        ("duckdb-snapshot", "FLOAT[]", "VARIANT"),
        ("polars-pipe", "Array(Float32, shape=(2,))", f"Extension('arrow.parquet.variant', {POLARS_BYTES}, '')"),
        ("polars-snapshot", "List(Float32)", POLARS_BYTES),
        ("pandas-pipe", "fixed_size_list<element: float not null>[2]", VARIANT_BYTES),
        ("pandas-snapshot", "list<element: float not null>", VARIANT_BYTES),
    ],
)
def test_arrow_and_parquet_keep_their_types(trips, name, vector, variant):
    tool, form = name.split("-")
    trips.create()
    trips.change()
    values = {column: value for column, (_, value, *_) in TYPED.items()} | {"embedding": [0.5, -1.0]}
    columns = {column: pa.array([value], kind) for column, (kind, value, *_) in TYPED.items()}
    plain = trips.rows[4] | {"embedding": values["embedding"], "details": json.dumps(DETAILS)}
    pq.write_table(pa.table({column: [value] for column, value in plain.items()} | columns), "typed.parquet")
    run("upsert", trips.location, "typed.parquet", "--vector-columns=embedding:2:float", "--variant-columns=details")

    launch = snippet("pipe") if form == "pipe" else snippet("snapshot") + "python report.py"
    rows, types = trips.python(snippet(name), RESULTS[tool], launch)
    trips.assert_rows(rows)
    (typed,) = (row for row in rows if row["id"] == 4)
    assert {column: typed[column] for column in values} == values
    place = {"pandas": 0, "duckdb": 2, "polars": 3}[tool]
    assert {column: types[column] for column in TYPED} == {column: str(each[place]) for column, each in TYPED.items()}
    assert (types["embedding"], types["details"]) == (vector, variant)
    if tool == "duckdb":
        assert json.loads(typed["details"]) == DETAILS
