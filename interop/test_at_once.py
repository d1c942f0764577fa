"""Parka and Spark write at the same time under the shared file lock, with Parka's upkeep running."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from py4j.protocol import Py4JJavaError

from orders import SCHEMA, orders
from parka_cli import run
from spark_engine import lock_options

QUICK_RETRIES = {
    "hoodie.write.lock.client.wait_time_ms_between_retry": "50",
    "hoodie.write.lock.client.num_retries": "2000",
}
NORTH, SOUTH = range(0, 40, 2), range(1, 40, 2)


def write_until(table, sparks_write, clock, contested):
    """Update the north and add keys to it, and contest some of Spark's rows. Return the number of commits."""
    commits = 0
    while not sparks_write.done():
        commits, ts = commits + 1, next(clock)
        # Each commit has a key of its own, so that the next cannot hide its loss.
        rows = orders([NORTH[ts % len(NORTH)], 1000 + 2 * ts], ts)
        rows += orders([SOUTH[ts % len(SOUTH)]], ts) if contested else []
        run("upsert", table.layout.path, table.layout.stage(rows))
        table.expect(rows)
        if ts % 4 == 0:
            run("compact", table.layout.path, *([] if contested else ["--partitions=region=north"]))
        time.sleep(0.25)
    return commits


@pytest.mark.parametrize("metadata", [False, True], ids=["listing", "metadata"])
def test_no_write_is_lost(share, metadata):
    table, clock = share(SCHEMA, index="partition", metadata=metadata), count(100)
    table.spark.options |= lock_options(table.layout) | QUICK_RETRIES | {"hoodie.clean.automatic": "true"}
    table.upsert(table.parka, orders(range(40), 1))
    with ThreadPoolExecutor(1) as pool:
        for contested, rows in [(True, orders(SOUTH[::2], 10_000)), (False, orders([*SOUTH[::3], 41], 20_000))]:
            sparks_write = pool.submit(table.spark.upsert, rows)
            assert write_until(table, sparks_write, clock, contested) > 1
            error = sparks_write.exception()
            if contested and isinstance(error, Py4JJavaError) and "HoodieWriteConflictException" in str(error):
                # Spark does not retry, and has said that the write is not in the table.
                table.check_parka()
                continue
            sparks_write.result()
            table.expect(rows)
    table.check()
    run("verify", table.layout.path)
