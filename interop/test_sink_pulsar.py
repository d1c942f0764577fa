"""The sink against a Pulsar broker that wants TLS and a token of it, fed by Pulsar's Java client."""

import base64
import hmac
import json
import random
import subprocess
from pathlib import Path

import pytest

import parka_cli
from minio_server import free_port
from services import Service
from sinks import Sink, after_twenty_kills, call, eventually, scan, share_four_topics, spark_scan

SIGNING_KEY = bytes(range(32))


def token(role):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = part(b'{"alg":"HS256"}') + b"." + part(json.dumps({"sub": role}).encode())
    return (signed + b"." + part(hmac.digest(SIGNING_KEY, signed, "sha256"))).decode()


def secured(folder, port):
    """Make a certificate, and return the broker's settings. The tests themselves come without a token."""
    store = ["-keystore", folder / "keys", "-storepass", "secret"]
    identity = ["-keyalg", "EC", "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1"]
    for step in (["-genkeypair", *identity], ["-exportcert", "-rfc", "-file", folder / "ca.pem"]):
        subprocess.run(["keytool", *step, *store], check=True, capture_output=True)
    return [
        f"brokerServicePortTls={port}",
        "tlsEnabledWithKeyStore=true",
        "tlsKeyStoreType=PKCS12",
        f"tlsKeyStore={folder}/keys",
        "tlsKeyStorePassword=secret",
        "authenticationEnabled=true",
        "authenticationProviders=org.apache.pulsar.broker.authentication.AuthenticationProviderToken",
        f"tokenSecretKey=data:;base64,{base64.b64encode(SIGNING_KEY).decode()}",
        "authorizationEnabled=true",
        "anonymousUserRole=tests",
        "superUserRoles=tests",
    ]


class Broker:
    def __init__(self, service, producer, tls_port, ca):
        self.service, self.producer = service, producer
        self.namespace, self.tls = f"{service.address}/public/default", f"--tls-ca={ca}"
        self.secured_namespace = f"pulsar+ssl://127.0.0.1:{tls_port}/public/default"

    def admin(self, method, path, body=None, kind="persistent"):
        return call(method, f"{self.service.wait()[1]}/admin/v2/{kind}/public/default/{path}", body)

    def send(self, messages):
        print(json.dumps(messages), file=self.producer.stdin, flush=True)
        assert "sent\n" in iter(self.producer.stdout.readline, "")

    def send_text(self, topic, *pairs, batched=True):
        self.send([{"topic": topic, "key": key, "value": value, "batched": batched} for key, value in pairs])

    def subscription(self, topic, stats="stats"):
        [only] = self.admin("GET", f"{topic}/{stats}")["subscriptions"].values()
        return only

    def catch_up(self, table, topic, *flags):
        source = f"--from={self.namespace}/{topic}"
        return json.loads(parka_cli.run("sink", table, source, "--until-idle=100ms", "--json", *flags))


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder, tls_port, pipe = tmp_path_factory.mktemp("pulsar"), free_port(), subprocess.PIPE
    with Service("pulsar", *secured(folder, tls_port)) as service:
        command = [Path(__file__).parent / "services/produce.sh", f"pulsar://127.0.0.1:{service.ports[0]}"]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as producer:
            try:
                started = Broker(service, producer, tls_port, folder / "ca.pem")
                started.admin("POST", "permissions/sink", ["consume", "produce"], kind="namespaces")
                yield started
            finally:
                producer.kill()


@pytest.fixture(autouse=True)
def sinks_token(monkeypatch):
    monkeypatch.setenv("PARKA_BROKER_TOKEN", token("sink"))


def key_value(topic, encoding, key, row, columns):
    """The key's column is not in the value."""
    fields = [{"name": name, "type": ["null", kind], "default": None} for name, kind in columns.items()]
    return {
        "topic": topic,
        "encoding": encoding,
        "key_schema": {"type": "record", "name": "Key", "fields": [{"name": "id", "type": "long"}]},
        "value_schema": {"type": "record", "name": "Row", "fields": fields},
        "key": {"id": key},
        "value": row and {name: row[name] for name in columns},
    }


def test_key_values_are_mirrored_through_kills_and_a_restart(broker, spark, tmp_path):
    rng, rows, columns = random.Random(7), {}, {"name": "string"}
    encodings = ["SEPARATED", "INLINE"]
    broker.admin("PUT", "SEPARATED/partitions", 3)

    def change():
        messages = []
        for key in rng.choices(range(300), k=rng.randint(1, 30)):
            rows.pop(key, None)
            if rng.random() < 0.8:
                stock = rng.randrange(100) if "stock" in columns else None
                rows[key] = {"id": key, "name": rng.choice([None, "żółw", str(rng.random())]), "stock": stock}
            messages += [key_value(encoding, encoding, key, rows.get(key), columns) for encoding in encodings]
        broker.send(messages)

    def start():
        return Sink(tmp_path, tmp_path / "{topic}", f"--from={broker.secured_namespace}/SEPARATED,INLINE", broker.tls)

    with after_twenty_kills(start, broker.service, change, lambda: columns.update(stock="long")) as sink:
        change()
        for encoding in encodings:
            sink.await_rows(tmp_path / encoding, rows)
        assert broker.subscription("INLINE")["consumers"][0]["appId"] == "sink"
        sink.stop()
    assert any(row["stock"] for row in rows.values())
    for encoding in encodings:
        assert scan(tmp_path / encoding) == rows
        assert spark_scan(spark, tmp_path / encoding) == rows
        parka_cli.run("verify", tmp_path / encoding)
    assert broker.subscription("INLINE")["msgBacklog"] == 0
    assert broker.subscription("SEPARATED", "partitioned-stats")["msgBacklog"] == 0


def test_two_sinks_share_four_topics_and_one_is_killed(broker, tmp_path):
    broker.admin("PUT", "four0/partitions", 2)

    def send(changes):
        broker.send([key_value(topic, "SEPARATED", key, row, {"amount": "long"}) for topic, key, row in changes])

    share_four_topics(tmp_path, broker.namespace, send)


def item(key, **more):
    return str(key), json.dumps({"id": key} | more)


def test_a_second_sink_waits_and_topics_may_come_later(broker, tmp_path):
    table, flags = tmp_path / "late", [f"--from={broker.namespace}", r"--topics-regex=late\d", "--key=id"]
    with Sink(tmp_path, table, *flags) as first:
        eventually("the first sink", lambda: "waiting for one" in first.said())
        broker.send_text("late2", item(1))
        first.await_rows(table, {1: {"id": 1}})
        broker.send_text("late1", item(2))
        first.await_rows(table, {1: {"id": 1}, 2: {"id": 2}})
        with Sink(tmp_path, table, *flags) as second:
            eventually("the second sink", lambda: "another consumer has" in second.said())
            broker.send_text("late2", ("1", None))
            first.stop()
            second.await_rows(table, {2: {"id": 2}})


def test_the_table_decides_where_reading_starts_even_within_a_batch(broker, tmp_path):
    table = tmp_path / "items"
    broker.send_text("batch", *map(item, range(5)), ("5", "{"), item(6))
    with pytest.raises(parka_cli.ParkaError, match=r"exit 3(?s:.*)default/batch, partition 0, message \d+:\d+:\d"):
        broker.catch_up(table, "batch", "--key=id", "--group=g")
    assert sorted(scan(table)) == [0, 1, 2, 3, 4]
    broker.send_text("batch", ("7", ""), item(8))
    # The client itself discards an empty message that is not in a batch.
    broker.send_text("unbatched", item(1), ("2", ""), item(3), ("1", None), batched=False)
    assert broker.catch_up(table, "batch", "--group=g", "--dead-letter=rejected")["rejected"] == 2
    assert sorted(scan(table)) == [0, 1, 2, 3, 4, 6, 8]
    assert broker.catch_up(table, "batch", "--group=g")["records"] == 0
    assert broker.subscription("batch")["msgBacklog"] == 0
    assert broker.subscription("rejected")["msgBacklog"] == 2
    assert (
        broker.catch_up(tmp_path / "again", "batch", "--key=id", "--group=g", "--dead-letter=rejected")["records"] == 9
    )
    assert broker.catch_up(tmp_path / "other", "unbatched", "--key=id", "--dead-letter=rejected")["rejected"] == 1
    assert sorted(scan(tmp_path / "other")) == [3]


def test_no_message_is_missed_as_the_queue_is_resized(broker, tmp_path):
    broker.send_text("sizes", *map(item, range(6000)))
    broker.send_text("sizes", *(item(-key, text="x" * 900_000) for key in range(1, 41)), batched=False)
    done = broker.catch_up(tmp_path / "sizes", "sizes", "--key=id", "--memory=64MiB")
    assert done["records"] == done["inserted"] == 6040


def test_a_lost_position_stops_the_sink_but_an_acknowledged_one_may_go(broker, tmp_path):
    def drop_all(*later):
        broker.admin("PUT", "lost/unload")  # which ends the ledger
        broker.admin("DELETE", "lost/truncate")
        broker.send_text("lost", *later)

    table = tmp_path / "lost"
    broker.send_text("lost", item(1))
    broker.catch_up(table, "lost", "--key=id", "--group=g")
    drop_all(item(2))
    assert broker.catch_up(table, "lost", "--group=g")["inserted"] == 1
    broker.send_text("lost", item(3))
    broker.admin("DELETE", "lost/subscription/g")
    drop_all(item(4))
    with pytest.raises(parka_cli.ParkaError, match=r"does not hold the stored position.*--checkpoint"):
        broker.catch_up(table, "lost", "--group=g")
    broker.catch_up(table, "lost", "--group=g", "--checkpoint=afresh")
    assert sorted(scan(table)) == [1, 2, 4]


@pytest.mark.parametrize(("given", "refusal"), [("nonsense", "Authentication"), (token("stranger"), "Authorization")])
def test_a_refusal_stops_the_sink(broker, tmp_path, given, refusal):
    (tmp_path / "token").write_text(given + "\n")
    with pytest.raises(parka_cli.ParkaError, match=f"exit 1(?s:.*){refusal}Error"):
        broker.catch_up(tmp_path / "table", "any", f"--token-file={tmp_path}/token")
