"""VECTOR columns on Parquet and Lance, and search beside numpy and Spark."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lance.file import LanceFileReader

import parka_cli
from layout import Vector
from orders import lance_index, order, relay, with_columns

ELEMENTS = {"float": np.float32, "double": np.float64, "int8": np.int8}
# Two columns have one shape, for which Spark's schema names the type once. 19 is no multiple of a register's width.
LANCE_VECTORS = {"embedding": Vector(19), "twin": Vector(19), "features": Vector(5, "double")}
VECTORS = {"parquet": LANCE_VECTORS | {"codes": Vector(7, "int8")}, "lance": LANCE_VECTORS}
FOOTER_KEY = b"hoodie.vector.columns"


def vector_table(share, base_format, kind="mor", **layout):
    vectors = VECTORS[base_format]
    columns = {name: pa.list_(pa.from_numpy_dtype(ELEMENTS[vector.element])) for name, vector in vectors.items()}
    index = lance_index(kind) if base_format == "lance" else "global"
    return share(with_columns(columns), vectors=vectors, base_format=base_format, kind=kind, index=index, **layout)


def draw(rng, vector):
    return rng.uniform(-128, 128, vector.dimension).astype(ELEMENTS[vector.element]).tolist()


def vector_rows(table):
    def rows(numbers, ts):
        rng, vectors = np.random.default_rng(ts), table.layout.vectors
        return [
            order(number, ts) | {name: None if rng.random() < 0.2 else draw(rng, v) for name, v in vectors.items()}
            for number in numbers
        ]

    return rows


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize("base_format", ["parquet", "lance"])
def test_spark_reads_upserts_and_compacts(share, base_format, kind):
    table = vector_table(share, base_format, kind=kind)
    # hudi-rs cannot parse the schema that Spark commits for two vectors of one shape.
    relay(table, vector_rows(table), hudi_rs=False)
    declared = {field.name: field.metadata.get("hudi_type") for field in table.spark.load().schema}
    assert (declared["embedding"], declared["features"]) == ("VECTOR(19)", "VECTOR(5, DOUBLE)")


def test_hudi_rs_reads_vectors_as_bytes(share):
    table = vector_table(share, "parquet")
    table.upsert(table.parka, vector_rows(table)(range(20), 1))
    table.upsert(table.parka, vector_rows(table)(range(0, 24, 3), 2))
    rows = table.hudi_rs_scan()
    for row in rows:
        for name, vector in table.layout.vectors.items():
            row[name] = row[name] and np.frombuffer(row[name], ELEMENTS[vector.element]).tolist()
    table.assert_rows("hudi-rs", rows)


def file_schema(file):
    return LanceFileReader(str(file)).metadata().schema if file.suffix == ".lance" else pq.read_schema(file)


@pytest.mark.parametrize("base_format", ["parquet", "lance"])
def test_footers_equal_sparks(share, base_format):
    ours, theirs = (vector_table(share, base_format, name=name) for name in ("ours", "theirs"))
    rows = vector_rows(ours)
    theirs.spark.create(rows(range(8), 1))
    ours.parka.upsert(rows(range(8), 1))
    ours.parka.upsert(rows(range(4), 2))
    ours.parka.compact()

    want = file_schema(theirs.layout.data_files(f"*.{base_format}")[0])
    assert want.metadata[FOOTER_KEY].startswith(b"embedding:VECTOR(19),")
    files = ours.layout.data_files(f"*.{base_format}")
    assert len(files) == 4
    for got in map(file_schema, files):
        assert got.metadata[FOOTER_KEY] == want.metadata[FOOTER_KEY]
        assert got.names == want.names
        assert [got.field(name).type for name in ours.layout.vectors] == [
            want.field(name).type for name in ours.layout.vectors
        ]


def distances(metric, vectors, query):
    if metric == "l2":
        return np.linalg.norm(vectors - query, axis=1)
    if metric == "dot":
        return -(vectors @ query)
    return 1 - vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)


def numpy_search(rows, column, query, metric, top):
    rows = [row for row in rows if row[column] is not None]
    found = distances(metric, np.array([row[column] for row in rows], np.float64), np.array(query, np.float64))
    return [(rows[i]["note"], found[i]) for i in np.argsort(found)[:top]]


def parka_search(table, column, query, metric, top, *flags):
    options = ["--column", column, "--vector", json.dumps(query), "--metric", metric, "--top", top, *flags]
    return [(row["note"], row["_distance"]) for row in parka_cli.json_lines("search", table.layout.path, *options)]


def spark_search(table, column, query, metric, top):
    elements = ", ".join(f"{float(value)!r}D" for value in query)
    name = "dot_product" if metric == "dot" else metric
    search = f"hudi_vector_search('{table.layout.path}', '{column}', array({elements}), {top}, '{name}')"
    return table.spark.session.sql(f"select note, _hudi_distance from {search} order by 2").collect()


def assert_same_hits(got, want):
    assert [note for note, _ in got] == [note for note, _ in want]
    assert [distance for _, distance in got] == pytest.approx([distance for _, distance in want], rel=1e-4)


@pytest.mark.parametrize("base_format", ["parquet", "lance"])
def test_search_after_updates_and_deletes(share, base_format):
    table = vector_table(share, base_format)
    rows, rng = vector_rows(table), np.random.default_rng(0)
    queries = {name: draw(rng, vector) for name, vector in table.layout.vectors.items() if name != "twin"}
    # Under every metric these would be the best hits, had they not been replaced, deleted or late.
    decoys = [row | queries for row in rows(range(6), 10)]
    table.upsert(table.parka, decoys + rows(range(6, 300), 10))
    table.upsert(table.parka, rows([0, *range(10, 320, 3)], 20) + [row | queries for row in rows([8], 5)])
    table.upsert(
        table.spark, rows([1, *range(10, 330, 7)], 30) + [row | dict.fromkeys(queries) for row in rows([2], 30)]
    )
    table.delete(table.parka, rows([3, *range(20, 300, 11)], 40))
    table.delete(table.spark, rows([4, 5], 40))

    for column, query in queries.items():
        for metric in ("cosine", "l2", "dot"):
            want = numpy_search(table.rows, column, query, metric, 10)
            assert_same_hits(spark_search(table, column, query, metric, 10), want)
            assert_same_hits(parka_search(table, column, query, metric, 10), want)
            filtered = numpy_search([row for row in table.rows if row["amount"] == 3], column, query, metric, 1000)
            assert_same_hits(parka_search(table, column, query, metric, 1000, "--where", "amount = 3"), filtered)
