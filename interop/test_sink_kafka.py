"""The sink against Kafka, fed by Debezium from PostgreSQL, and by messages behind a real schema registry."""

import io
import json
import random
from decimal import Decimal

import fastavro
import psycopg
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2
from psycopg.rows import dict_row

import parka_cli
from services import Service
from sinks import Sink, after_twenty_kills, by_id, call, eventually, scan, share_four_topics, spark_scan


@pytest.fixture(scope="module")
def kafka():
    with Service("kafka") as service:
        yield service


def client_of(kafka):
    return {"bootstrap.servers": kafka.address, "log_level": 0}


def produce(producer, messages):
    failures = []
    for topic, key, value in messages:
        producer.produce(topic, value, key, on_delivery=lambda error, _: failures.append(error))
    assert producer.flush(120) == 0
    assert not any(failures)


def lag(kafka, group, topic):
    consumer = Consumer(client_of(kafka) | {"group.id": group})
    try:
        [committed] = consumer.committed([TopicPartition(topic, 0)], timeout=60)
        return consumer.get_watermark_offsets(committed, timeout=60)[1] - committed.offset
    finally:
        consumer.close()


class Shop:
    """Random changes to a table of PostgreSQL. An update does not send the large notes that it leaves alone."""

    def __init__(self, connection):
        self.sql, self.rng, self.widened, self.next_id = connection.execute, random.Random(7), False, 1000
        self.sql(
            "create table items (id bigint primary key, name text, price numeric(10,2), sold timestamptz,"
            " tags int[], attributes jsonb, notes text)"
        )
        self.sql("alter table items alter notes set storage external")
        self.connection = connection
        self.change()

    def values(self):
        rng = self.rng
        values = {
            "name": rng.choice([None, "", "anvil", "żółw", "a,b:c"]),
            "price": Decimal(rng.randrange(-(10**6), 10**6)) / 100,
            "sold": f"2026-03-{rng.randint(1, 28):02} 10:00:00.{rng.randrange(10**6):06}+02",
            "tags": [rng.randrange(9) for _ in range(rng.randint(1, 3))],
            "attributes": json.dumps({"size": rng.randrange(50)}),
            "notes": rng.randbytes(rng.choice([4, 2000])).hex(),
        } | ({"stock": rng.randrange(100)} if self.widened else {})
        return {name: value for name, value in values.items() if rng.random() < 0.6} or {"name": "plain"}

    def change(self):
        with self.connection.transaction():
            for _ in range(self.rng.randint(1, 20)):
                key, kind, values = self.rng.randrange(300), self.rng.random(), self.values()
                if kind < 0.15:
                    self.sql("delete from items where id = %s", [key])
                elif kind < 0.2:
                    self.next_id += 1
                    self.sql("update items set id = %s where id = %s", [self.next_id, key])
                else:
                    self.sql(
                        f"insert into items (id, {', '.join(values)}) values ({key}{', %s' * len(values)})"
                        f" on conflict (id) do update set {', '.join(f'{name} = excluded.{name}' for name in values)}",
                        list(values.values()),
                    )

    def add_column(self):
        self.sql("alter table items add column stock int")
        self.widened = True

    def rows(self):
        query = "select id, name, price, sold, tags, attributes::text, notes, stock from items"
        return by_id(self.sql(query).fetchall())


def start_debezium(connect, postgres, shop):
    config = {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": postgres.ports[0],
        "database.user": "postgres",
        "database.dbname": "postgres",
        "topic.prefix": "shop",
        "poll.interval.ms": 20,
    }
    call("PUT", f"{connect.address}/connectors/shop/config", config)
    eventually("Debezium", lambda: shop.sql("select 1 from pg_replication_slots where active").fetchall())


def test_postgresql_is_mirrored_through_kills_and_a_restart(kafka, spark, tmp_path):
    table, topic = tmp_path / "items", "shop.public.items"
    with (
        Service("postgres") as postgres,
        Service("connect", kafka.address.split(":")[1]) as connect,
        psycopg.connect(postgres.address, autocommit=True, row_factory=dict_row) as connection,
    ):
        shop = Shop(connection)
        start_debezium(connect, postgres, shop)

        def start():
            return Sink(tmp_path, table, f"--from=kafka://{kafka.address}/{topic}")

        with after_twenty_kills(start, kafka, shop.change, shop.add_column) as sink:
            rows = shop.rows()
            sink.await_rows(table, rows)
            sink.stop()
    assert any(row["stock"] for row in rows.values())
    assert any(key > 1000 and len(row["notes"] or "") > 3000 for key, row in rows.items())
    assert scan(table) == rows
    assert spark_scan(spark, table) == rows
    parka_cli.run("verify", table)
    admin = AdminClient(client_of(kafka))
    [group] = [g.group_id for g in admin.list_consumer_groups().result(60).valid if "parka-items-" in g.group_id]
    assert lag(kafka, group, topic) == 0


def test_two_sinks_share_four_topics_and_one_is_killed(kafka, tmp_path):
    admin, producer = AdminClient(client_of(kafka)), Producer(client_of(kafka))
    for made in admin.create_topics([NewTopic(f"four{i}", 3) for i in range(4)]).values():
        made.result(60)

    def send(changes):
        produce(producer, [(topic, json.dumps({"id": key}), row and json.dumps(row)) for topic, key, row in changes])

    share_four_topics(tmp_path, f"kafka://{kafka.address}", send)


DETAILS = {
    1: {"colour": "red", "size": {"h": 2.5}, "tags": ["a", True, None]},
    2: {"colour": "blue", "size": {"h": 7.5}},
    3: {"colour": "red"},
}
PROTO = """syntax = "proto3";
import "google/protobuf/struct.proto";
message Order { int64 id = 1; google.protobuf.Struct details = 2; }"""


def optional(name, kind):
    return {"name": name, "type": ["null", kind], "default": None}


def record(name, *fields):
    return {"type": "record", "name": name, "fields": list(fields)}


# A Struct as Kafka Connect's converters leave it in Avro.
AVRO_VALUE = record(
    "Value",
    optional("null_value", "string"),
    optional("number_value", "double"),
    optional("string_value", "string"),
    optional("bool_value", "boolean"),
    optional("struct_value", "Struct"),
    optional("list_value", record("ListValue", {"name": "values", "type": {"type": "array", "items": "Value"}})),
)
AVRO_STRUCT = record("Struct", {"name": "fields", "type": {"type": "map", "values": AVRO_VALUE}})
AVRO = record("Order", {"name": "id", "type": "long"}, optional("details", AVRO_STRUCT))


def avro_value(value):
    match value:
        case dict():
            return {"struct_value": {"fields": {name: avro_value(inner) for name, inner in value.items()}}}
        case list():
            return {"list_value": {"values": [avro_value(inner) for inner in value]}}
        case None:
            return {"null_value": "NULL_VALUE"}
    return {{bool: "bool_value", float: "number_value", str: "string_value"}[type(value)]: value}


def avro_bytes(schema, datum):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, datum)
    return out.getvalue()


def avro_order(key, details):
    return avro_bytes(AVRO, {"id": key, "details": avro_value(details)["struct_value"]})


def protobuf_order(key, details):
    file = descriptor_pb2.FileDescriptorProto(name="order.proto", dependency=[struct_pb2.DESCRIPTOR.name])
    fields, kinds = file.message_type.add(name="Order").field, descriptor_pb2.FieldDescriptorProto
    fields.add(name="id", number=1, type=kinds.TYPE_INT64)
    fields.add(name="details", number=2, type=kinds.TYPE_MESSAGE, type_name=".google.protobuf.Struct")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(struct_pb2.DESCRIPTOR.serialized_pb)
    described = pool.AddSerializedFile(file.SerializeToString())
    order = message_factory.GetMessageClass(described.message_types_by_name["Order"])(id=key)
    order.details.update(details)
    return b"\0" + order.SerializeToString()  # the index of the file's first message


def test_avro_and_protobuf_are_decoded_through_the_registry_and_queried_by_path(kafka, tmp_path):
    with Service("registry") as registry:

        def framing(subject, kind, schema):
            body = {"schemaType": kind, "schema": schema}
            return b"\0" + call("POST", f"{registry.address}/subjects/{subject}/versions", body)["id"].to_bytes(4)

        key_schema = record("Key", {"name": "id", "type": "long"})
        key_framing = framing("orders-key", "AVRO", json.dumps(key_schema))
        producer = Producer(client_of(kafka))
        for kind, schema, encode in [("AVRO", json.dumps(AVRO), avro_order), ("PROTOBUF", PROTO, protobuf_order)]:
            prefix = framing(f"{kind}-value", kind, schema)
            values = [(key, prefix + encode(key, details)) for key, details in DETAILS.items()] + [(3, None)]
            produce(producer, [(kind, key_framing + avro_bytes(key_schema, {"id": k}), v) for k, v in values])
        flags = [f"--schema-registry={registry.address}", "--set=parquet.variant.enabled=true", "--until-idle=100ms"]
        parka_cli.run("sink", tmp_path / "{topic}", f"--from=kafka://{kafka.address}/AVRO,PROTOBUF", *flags)
    for table in (tmp_path / "AVRO", tmp_path / "PROTOBUF"):
        assert by_id(parka_cli.json_lines("scan", table)) == {
            key: {"id": key, "details": DETAILS[key]} for key in (1, 2)
        }
        found = parka_cli.json_lines("scan", table, "--columns=id,details.size.h", "--where=details.colour = 'red'")
        assert found == [{"id": 1, "details.size.h": 2.5}]
