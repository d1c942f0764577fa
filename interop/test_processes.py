"""Four processes upsert the same new keys while a fifth compacts, on disk and on MinIO."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from parka_cli import json_lines, run

WRITERS, ROUNDS, SHARED_KEYS = 4, 5, 20


def rows_of(writer, round_):
    """The round's new keys, each in another partition by writer, and an update that only this writer makes."""
    shared = [
        {"id": f"shared-{round_}-{n}", "ts": (writer + n) % WRITERS, "region": f"r{(writer + n) % 3}", "by": writer}
        for n in range(SHARED_KEYS)
    ]
    return [*shared, {"id": f"own-{writer}", "ts": round_, "region": "r0", "by": writer}]


@pytest.mark.parametrize("version", ["9", "6"])
@pytest.mark.parametrize("place", ["disk", "minio"])
def test_every_write_gets_through(place, version, tmp_path, request):
    table = tmp_path / "t" if place == "disk" else request.getfixturevalue("minio").url + "/t"
    flags = ["--key", "id", "--ordering", "ts", "--partition-by", "region", "--table-version", version]
    together, done = threading.Barrier(WRITERS, timeout=120), threading.Event()

    def batch(writer, round_):
        path = tmp_path / f"{writer}-{round_}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows_of(writer, round_)))
        return path

    def write(writer):
        inserted = 0
        for round_ in range(ROUNDS):
            together.wait()
            inserted += json.loads(run("upsert", table, batch(writer, round_), "--json"))["inserted"]
        return inserted

    def compact():
        groups = 0
        while not done.wait(0.05):
            groups += json.loads(run("compact", table, "--json"))["file_groups"]
        return groups + json.loads(run("compact", table, "--json"))["file_groups"]

    run("create", table, "--like", batch(0, 0), *flags)
    with ThreadPoolExecutor(WRITERS + 1) as pool:
        compacted = pool.submit(compact)
        try:
            inserted = sum(pool.map(write, range(WRITERS)))
        finally:
            done.set()
    assert compacted.result() > 0

    everything = [row for writer in range(WRITERS) for round_ in range(ROUNDS) for row in rows_of(writer, round_)]
    newest = {row["id"]: row for row in sorted(everything, key=lambda row: row["ts"])}
    assert sorted(json_lines("scan", table), key=lambda row: row["id"]) == [newest[key] for key in sorted(newest)]
    assert inserted == len(newest)
    run("verify", table)
