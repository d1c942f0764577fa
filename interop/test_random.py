"""Seeded random histories over a few keys, so that each is moved, deleted and brought back many times.

PARKA_SEEDS=20 runs more of them.
"""

import os
import random

import pytest

from orders import REGIONS, SCHEMA, order


def random_step(table, rng, step):
    engine = rng.choice([table.parka, table.parka, table.spark])
    action = rng.choices(["upsert", "delete", "plan", "execute"], [5, 3, 1, 1])[0]
    rows = [order(number, rng.randrange(step + 5), region=rng.choice(REGIONS)) for number in rng.sample(range(12), 6)]
    if action == "upsert":
        if engine is table.spark:
            # When Spark brings a key back below its deleted row, it revives that row.
            rows = [row if table.identity(row) in table.model else row | {"ts": step + 5} for row in rows]
        table.upsert(engine, rows)
    elif action == "delete":
        table.delete(engine, rng.sample(table.rows, min(3, len(table.rows) - 1)))
    elif action == "plan" and not table.layout.pending():
        engine.plan_compaction()
    elif action == "execute" and table.layout.pending():
        engine.execute_plans()
    else:
        return
    print(step, type(engine).__name__, action)
    if engine is table.parka:
        table.check()
    else:
        table.check_parka()


@pytest.mark.parametrize("seed", range(int(os.environ.get("PARKA_SEEDS", "1"))))
@pytest.mark.parametrize("index", ["global", "partition"])
def test_random_history(share, index, seed):
    table, rng = share(SCHEMA, index=index), random.Random(f"{index} {seed}")
    table.upsert(table.parka, [order(number, 4) for number in range(12)])
    for step in range(25):
        random_step(table, rng, step)
    table.check()
