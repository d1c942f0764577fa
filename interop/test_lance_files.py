"""Single Lance files: pylance and lance-core 4.0.0 read what Parka writes, and Parka what pylance writes."""

import os
import random
import struct
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from lance.file import LanceFileReader, LanceFileWriter

from lance_adapter import read_with_lance_core

SEEDS = int(os.environ.get("PARKA_LANCE_SEEDS", "300"))
ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def lancefiles(tmp_path_factory):
    program = tmp_path_factory.mktemp("bin") / "lancefiles"
    subprocess.run(["go", "build", "-o", program, "./formats/lance/internal/lancefiles"], cwd=ROOT, check=True)
    return lambda *args: subprocess.run([program, *map(str, args)], check=True)


@pytest.fixture(scope="module")
def written(lancefiles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    lancefiles("write", folder, SEEDS)
    files = sorted(folder.glob("*.lance"))
    assert len(files) > SEEDS
    return files


def load(path):
    with pa.ipc.open_file(path) as reader:
        return reader.read_all()


def spark_type(kind):
    """Describe the type in which Hudi with Spark stores values of this one."""
    if pa.types.is_fixed_size_binary(kind):
        return "binary"
    if pa.types.is_time(kind):
        return f"int{kind.bit_width}"
    if pa.types.is_timestamp(kind):
        return str(pa.timestamp("us", kind.tz))
    return describe(kind, spark_type)


def describe(kind, inner=None):
    def member(field):
        return field.name, field.nullable, (inner or describe)(field.type)

    if pa.types.is_fixed_size_list(kind):  # Lance keeps neither the name nor the nullability of its element
        return "vector", kind.list_size, str(kind.value_type)
    if pa.types.is_list(kind):
        return "list", member(kind.value_field)
    if pa.types.is_struct(kind):
        return "struct", [member(field) for field in kind]
    return str(kind)


def values(array):
    """Return exact Python values: floats as bits, timestamps as microseconds, dates and times as integers."""
    kind = array.type
    if pa.types.is_struct(kind):
        inner = zip(*(values(array.field(i)) for i in range(kind.num_fields)), strict=True)
    elif pa.types.is_fixed_size_list(kind):
        items, size = values(array.values), kind.list_size
        inner = (items[size * row : size * (row + 1)] for row in range(array.offset, array.offset + len(array)))
    elif pa.types.is_list(kind):
        items, offsets = values(array.values), array.offsets.to_pylist()
        inner = (items[offsets[row] : offsets[row + 1]] for row in range(len(array)))
    elif pa.types.is_floating(kind) or pa.types.is_temporal(kind):
        scale = 1000 if pa.types.is_timestamp(kind) and kind.unit == "ms" else 1
        inner = (n and n * scale for n in array.view(pa.type_for_alias(f"int{kind.bit_width}")).to_pylist())
    else:
        return array.to_pylist()
    return [value if valid else None for value, valid in zip(inner, array.is_valid().to_pylist(), strict=True)]


def columns(table):
    return [[value for chunk in column.chunks for value in values(chunk)] for column in table.columns]


def assert_same(path, got, expected):
    assert describe(pa.struct(got.schema)) == spark_type(pa.struct(expected.schema)), path.name
    for name, ours, theirs in zip(got.column_names, columns(got), columns(expected), strict=True):
        wrong = [row for row, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
        assert not wrong[:5], f"{path.name}, column {name}"


def test_samples_cover_every_version(written):
    versions = {struct.unpack("<HH", path.read_bytes()[-8:-4]) for path in written if "_v_" in path.name}
    assert versions == {(0, 3), (2, 1), (2, 2)}


def test_pylance_reads_every_file(written):
    for path in written:
        reader, expected = LanceFileReader(str(path)), load(path.with_suffix(".expected"))
        assert_same(path, reader.read_all().to_table(), expected)
        assert reader.metadata().schema.metadata[b"sample"].decode() == path.stem


def test_pylance_takes_rows_by_number(written):
    rng = random.Random(1)
    for path in written:
        expected = load(path.with_suffix(".expected"))
        if rows := sorted(rng.sample(range(len(expected)), min(len(expected), 9))):
            assert_same(path, LanceFileReader(str(path)).take_rows(rows).to_table(), expected.take(rows))


def test_lance_core_reads_every_file(written):
    result = read_with_lance_core(*written)
    assert result.returncode == 0, result.stderr[-3000:]
    for path in written:
        assert_same(path, load(path.with_suffix(".arrow")), load(path.with_suffix(".expected")))


@pytest.mark.parametrize("version", ["2.1", "2.2", "2.0"])
def test_parka_reads_random_schemas_in_the_encodings_that_pylance_picks(lancefiles, written, tmp_path, version):
    tables = {}
    for path in written:
        if not path.name.startswith("random") or (version == "2.0" and path.read_bytes()[-8:-4] != b"\0\0\3\0"):
            continue
        # Fields lose their metadata, so that both readers see plain Lance types.
        table = LanceFileReader(str(path)).read_all().to_table()
        table = table.cast(pa.schema(map(plain, table.schema)))
        with LanceFileWriter(str(tmp_path / path.name), table.schema, version=version) as writer:
            for batch in table.to_batches():
                writer.write_batch(batch)
        tables[tmp_path / path.name] = table
    assert len(tables) > SEEDS / 10
    lancefiles("read", *tables)
    for path, table in tables.items():
        assert_same(path, load(path.with_suffix(".parka")), table)


def plain(field):
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(plain, kind))
    elif pa.types.is_list(kind):
        kind = pa.list_(plain(kind.value_field))
    return pa.field(field.name, kind, field.nullable)
