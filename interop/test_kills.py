"""Real commands, killed with SIGKILL at random moments, lose no acknowledged commit and tear none."""

import json
import os
import random
import subprocess
import time

import pytest

from parka_cli import command, json_lines, run

KILLS = int(os.environ.get("PARKA_KILLS", "200"))
KINDS = {
    "version 9": [],
    "version 6": ["--table-version", "6"],
    "copy on write": ["--type", "cow"],
    "metadata table": ["--set", "hoodie.metadata.enable=true"],
}
UPKEEP = [["compact"], ["cluster"], ["clean", "--keep-commits", "2"], ["maintain"]]


def contents(table):
    rows = json_lines("scan", table)
    stored = {row["id"]: (row["ts"], row["region"]) for row in rows}
    assert len(stored) == len(rows), "a key has two rows"
    return stored


def next_command(luck, step, before, batch):
    """Return a command's arguments after the table, and the rows that it should leave."""
    if luck.random() < 0.35:
        return luck.choice(UPKEEP), before
    keys = luck.sample(range(300), 40)
    if luck.random() < 0.25:
        batch.write_text("".join(json.dumps({"id": key}) + "\n" for key in keys))
        return ["delete", batch], {key: row for key, row in before.items() if key not in keys}
    rows = {key: (step, f"r{luck.randrange(3)}") for key in keys}
    batch.write_text("".join(json.dumps({"id": k, "ts": ts, "region": r}) + "\n" for k, (ts, r) in rows.items()))
    return ["upsert", batch], before | rows


@pytest.mark.parametrize("kind", KINDS)
def test_kills(kind, tmp_path):
    luck, table, batch = random.Random(kind), tmp_path / "t", tmp_path / "batch.jsonl"
    batch.write_text('{"id":0,"ts":0,"region":"r0"}\n')
    run("upsert", table, batch, "--key", "id", "--ordering", "ts", "--partition-by", "region", *KINDS[kind])
    before, typical, kills, left_pending, step = contents(table), 0.05, 0, 0, 0
    while kills < KILLS // len(KINDS):
        step += 1
        (verb, *rest), after = next_command(luck, step, before, batch)
        started = time.monotonic()
        process = subprocess.Popen(command(verb, table, *rest), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        # One in four runs to its end, which shows that it needed no help and sets the pace.
        spared = luck.random() < 0.25
        try:
            process.wait(timeout=60 if spared else luck.uniform(0.2, 1) * typical)
        except subprocess.TimeoutExpired:
            process.kill()
        message = process.communicate()[1].decode()
        assert "waiting for another writer" not in message
        if process.returncode == -9 and not spared:
            kills += 1
            left_pending += any(row["state"] != "completed" for row in json_lines("timeline", table))
        else:
            assert process.returncode == 0, message
        if spared:
            typical = (typical + time.monotonic() - started) / 2
        now = contents(table)
        assert now == after or (process.returncode == -9 and now == before), f"step {step}: {verb}"
        before = now
    print(f"{kind}: {kills} kills in {step} commands, {left_pending} with an instant pending afterwards")
    assert left_pending > 0, "no kill fell inside a write"
    run("compact", table)
    run("maintain", table)
    run("verify", table)
    assert contents(table) == before
    assert [row for row in json_lines("timeline", table) if row["state"] != "completed"] == []
