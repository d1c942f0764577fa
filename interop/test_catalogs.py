"""Parka's entries in the real Hive Metastore, and in moto's imitation of Glue."""

import base64
import json
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from metastore_client import Metastore
from minio_server import REGION, Bucket, free_port
from parka_cli import ParkaError, command, run
from services import Service
from snippets import Trips, snippet
from values import random_orders


@pytest.fixture(scope="module")
def servers():
    with Service("metastore") as metastore, Service("glue") as glue:
        yield metastore, glue


@pytest.fixture(scope="module")
def metastore(servers, spark):
    connected = Metastore(spark, servers[0].address)
    yield connected
    connected.client.close()


@pytest.fixture
def glue(servers, monkeypatch):
    """Call moto, at which every process that the test starts is pointed too."""
    address = servers[1].address
    for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_GLUE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in Bucket(address, "").environment.items():
        monkeypatch.setenv(name, value)

    def call(operation, **request):
        connection = HTTPConnection(address.removeprefix("http://"), timeout=60)
        scope = (
            f"AWS4-HMAC-SHA256 Credential=testkey/20260101/{REGION}/glue/aws4_request, SignedHeaders=host, Signature=0"
        )
        headers = {"X-Amz-Target": f"AWSGlue.{operation}", "Content-Type": "application/x-amz-json-1.1"}
        connection.request("POST", "/", json.dumps(request), headers | {"Authorization": scope})
        reply = connection.getresponse()
        body = reply.read()
        connection.close()
        assert reply.status == 200, body
        return json.loads(body)

    return call


def sync(location, *flags):
    """What a sync changed, by entry."""
    entries = json.loads(run("sync", location, "--json", *flags))["entries"]
    return {entry.pop("name"): {what: count for what, count in entry.items() if count} for entry in entries}


UP_TO_DATE = {"trips": {}, "trips_ro": {}, "trips_rt": {}}


def test_spark_queries_by_name_what_hudi_would_have_registered(tmp_path, metastore):
    trips, session = Trips(tmp_path), metastore.session()

    def check():
        scope = {"spark": session}
        session.sql("refresh table lake.trips")
        exec(snippet("spark-sql"), scope)
        trips.assert_rows([row.asDict() for row in scope["trips"].collect()])
        metastore.sync_by_hudi(Path(trips.location), "by_hudi", "city")
        ours = metastore.entries("lake")
        assert ours == metastore.entries("by_hudi")
        return [partition["values"][0] for partition in ours["trips_rt"]["partitions"]]

    trips.shell(snippet("hive", {"thrift://localhost:9083": metastore.address}))
    assert check() == ["Lima", "Oslo", "Rome"]
    trips.change()
    assert check() == ["Bern", "Lima", "Oslo", "Rome"]
    assert sync(trips.location) == UP_TO_DATE
    assert session.sql("select tip from lake.trips_rt where city = 'Lima' and id = 4").collect()[0].tip == 2.5
    assert session.sql("select id from lake.trips_ro where city = 'Bern'").collect()[0].id == 20

    files = set(Path(trips.location).rglob("*.parquet"))
    trips.rows = {0: trips.rows[0]}
    run("overwrite", trips.location, trips.stage([trips.rows[0]]), "--all")
    assert [partition["values"] for partition in metastore.entries("lake")["trips"]["partitions"]] == [["Oslo"]]
    assert all(file.exists() for file in files)
    assert sync(trips.location) == UP_TO_DATE


COLUMNS = {
    "Count": pa.int32(),
    "paid": pa.bool_(),
    "ratio": pa.float32(),
    "price": pa.decimal128(12, 3),
    "raw": pa.binary(),
    "at": pa.timestamp("us", "UTC"),
    "local": pa.timestamp("us"),
    "scores": pa.map_(pa.string(), pa.list_(pa.float64())),
    "Size": pa.struct({"W": pa.int32(), "seen": pa.timestamp("us", "UTC")}),
} | {f"a_column_that_makes_the_schema_long_{number}": pa.string() for number in range(40)}


@pytest.mark.parametrize(
    ("name", "partition", "flags", "timestamps"),
    [
        ("typed", "Place,day", ["--type=cow", "--vector-columns=embedding:2", "--variant-columns=details"], False),
        ("old", "", ["--for=athena"], True),
        ("lance", "day", ["--type=cow", "--base-format=lance"], False),
    ],
)
def test_entries_equal_hudis(tmp_path, metastore, name, partition, flags, timestamps):
    places = ["a/b c", "é=1:%", None]
    rows = random_orders(COLUMNS, range(3), 1)
    data = {"id": [1, 2, 3], "Place": places, "day": pa.array([0, 1, 20_000], pa.date32())}
    data |= {"embedding": [[0.5, 1]] * 3, "details": ["{}"] * 3}
    data |= {column: pa.array([row[column] for row in rows], kind) for column, kind in COLUMNS.items()}
    if name == "lance":
        del data["scores"]  # Hudi keeps no map there
    pq.write_table(pa.table(data), tmp_path / "rows.parquet")
    table, setting = tmp_path / name, str(timestamps).lower()
    flags = [*flags, f"--catalog={metastore.address}/{name}", f"--set=parka.catalog.timestamps={setting}"]
    run("upsert", table, tmp_path / "rows.parquet", "--key=id", f"--partition-by={partition}", *flags)
    metastore.sync_by_hudi(table, f"{name}_by_hudi", partition, support_timestamp=setting)
    # Version 6 records no time of completion, and Hudi takes a file's.
    volatile = ["last_commit_completion_time_sync"] if name == "old" else []
    ours = metastore.entries(name, *volatile)
    assert len(ours[name]["partitions"]) == (3 if partition else 0)
    assert ours == metastore.entries(f"{name}_by_hudi", *volatile)
    for database in (name, f"{name}_by_hudi"):
        assert not any(sync(table, f"--catalog={metastore.address}/{database}").values())


def test_refusals_and_outages(tmp_path, metastore):
    trips, url = Trips(tmp_path), f"{metastore.address}/refusals"

    def warning(*rows):
        done = subprocess.run(command("upsert", trips.location, trips.stage(rows)), capture_output=True, check=True)
        return done.stderr.decode().partition("warning: ")[2]

    def cities():
        return [partition["values"][0] for partition in metastore.entries("refusals")["trips"]["partitions"]]

    trips.create("--type=cow", f"--catalog={url}")
    run("config", trips.location, f"parka.catalog=thrift://127.0.0.1:{free_port()}/refusals")
    assert "cannot reach the metastore" in warning({"id": 20, "city": "Bern"})
    run("config", trips.location, f"parka.catalog={url}")
    assert cities() == ["Bern", "Lima", "Oslo", "Rome"]

    before = metastore.entries("refusals")
    run("upsert", tmp_path / "trips", trips.stage([{"id": 1}]), "--key=id")
    with pytest.raises(ParkaError, match="points to"):
        sync(tmp_path / "trips", f"--catalog={url}")
    assert metastore.entries("refusals") == before

    partition = metastore.client.getPartition("refusals", "trips", "city=Lima")
    partition.getSd().setLocation(f"file:{trips.location}/city=Oslo")
    metastore.client.alter_partition("refusals", "trips", partition, None)
    assert sync(trips.location) == {"trips": {"updated_partitions": 1}}

    assert warning({"id": 21, "city": "Oslo", "size": {"w": 1}}) == ""
    assert "disallow.incompatible" in warning({"id": 22, "city": "a/b", "size": {"w": 1, "h": 2}})
    assert "a%2Fb" in cities()


def test_glue(tmp_path, glue):
    trips = Trips(tmp_path)
    trips.rows = {n: {"id": n, "city": f"c{n:03}"} for n in range(250)}
    trips.create()

    def check(columns):
        for name in UP_TO_DATE:
            entry = glue("GetTable", DatabaseName="lake", Name=name)["Table"]
            pages = [glue("GetPartitions", DatabaseName="lake", TableName=name)]
            while token := pages[-1].get("NextToken"):
                pages.append(glue("GetPartitions", DatabaseName="lake", TableName=name, NextToken=token))
            partitions = [partition for page in pages for partition in page["Partitions"]]
            storage = entry["StorageDescriptor"]
            assert [(column["Name"], column["Type"]) for column in storage["Columns"][5:]] == columns
            assert ("Realtime" in storage["InputFormat"]) == (name != "trips_ro")
            assert [key["Name"] for key in entry["PartitionKeys"]] == ["city"]
            assert sorted(each["Values"][0] for each in partitions) == sorted(r["city"] for r in trips.rows.values())
            for partition in partitions:
                location = f"file:{trips.location}/city={partition['Values'][0]}"
                assert partition["StorageDescriptor"] == storage | {"Location": location}
        assert sync(trips.location) == UP_TO_DATE

    trips.shell(snippet("glue"))
    check([("id", "bigint")])
    trips.upsert([{"id": 250, "city": "new", "tip": 2.5}])
    check([("id", "bigint"), ("tip", "double")])
    trips.rows = {n: trips.rows[n] for n in range(10)}
    run("overwrite", trips.location, trips.stage(list(trips.rows.values())), "--all")
    check([("id", "bigint"), ("tip", "double")])


def test_the_sink_registers_its_table(tmp_path, glue):
    def encoded(value):
        return base64.b64encode(json.dumps(value).encode()).decode()

    records = tmp_path / "records.jsonl"
    with records.open("w") as file:
        for n, city in enumerate(["Oslo", "Lima", "Rome"]):
            record = {"topic": "trips", "partition": 0, "offset": n}
            print(
                json.dumps(
                    record | {"key_base64": encoded({"id": n}), "value_base64": encoded({"id": n, "city": city})}
                ),
                file=file,
            )
    flags = ["--partition-by=city", "--catalog=glue://sunk", "--commit-rows=1"]
    run("sink", tmp_path / "{topic}", "--from", records, *flags)
    assert len(glue("GetPartitions", DatabaseName="sunk", TableName="trips_rt")["Partitions"]) == 3
