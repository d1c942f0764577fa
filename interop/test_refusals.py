"""What docs/compatibility.md says is refused gets exit 1 and its name, and the table stays as it was."""

import json

import pytest

from layout import Layout
from orders import SCHEMA, orders
from parka_cli import Parka, ParkaError

UNREADABLE = {
    "hoodie.table.version=10": "table version",
    "hoodie.table.base.file.format=ORC": "base file format",
    "hoodie.bootstrap.base.path=/elsewhere": "bootstrap table",
    "hoodie.compaction.payload.class=com.example.Payload": "custom merge class",
}
UNWRITABLE = {
    "hoodie.table.keygenerator.class=com.example.Keys": "key generator",
    "hoodie.table.recordkey.fields=": "without a record key",
    "hoodie.table.recordkey.fields=order.id": "inside a struct",
    "hoodie.datasource.write.drop.partition.columns=true": "drops its partition columns",
    "hoodie.allow.operation.metadata.field=true": "_hoodie_operation",
}


@pytest.fixture
def parka(tmp_path):
    parka = Parka(Layout(tmp_path / "table", SCHEMA, version=6))
    parka.upsert(orders(range(4), 1))
    return parka


def assert_refused(parka, name, action):
    def contents():
        return {file: file.read_bytes() for file in parka.layout.path.rglob("*") if file.is_file()}

    before = contents()
    with pytest.raises(ParkaError, match=f"exit 1: .*{name}"):
        action()
    assert contents() == before


@pytest.mark.parametrize(("setting", "name"), (UNREADABLE | UNWRITABLE).items())
def test_property(parka, setting, name):
    properties = parka.layout.properties()
    del properties["hoodie.table.keygenerator.type"]
    properties.update([setting.split("=")])
    text = "".join(f"{key}={value}\n" for key, value in properties.items())
    (parka.layout.path / ".hoodie" / "hoodie.properties").write_text(text)
    assert_refused(parka, name, lambda: parka.upsert(orders([0], 2)))
    if setting in UNREADABLE:
        assert_refused(parka, name, parka.scan)
    else:
        assert len(parka.scan()) == 4


def test_schema_on_read(parka):
    [file] = parka.layout.path.glob(".hoodie/*.deltacommit")
    commit = json.loads(file.read_text())
    commit["extraMetadata"]["latest_schema"] = '{"max_column_id":9,"version_id":1,"type":"record","fields":[]}'
    file.write_text(json.dumps(commit))
    assert_refused(parka, "schema-on-read", parka.scan)
    assert_refused(parka, "schema-on-read", lambda: parka.upsert(orders([0], 2)))


def test_consistent_hashing(parka):
    folder = parka.layout.path / ".hoodie" / ".bucket_index" / "consistent_hashing_metadata"
    folder.mkdir(parents=True)
    (folder / "00000000000000.hashing_meta").write_text("{}")
    assert_refused(parka, "consistent hashing", lambda: parka.adopt("--sole-writer"))
