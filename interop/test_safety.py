"""Dead writes and the shared lock."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from py4j.protocol import Py4JJavaError

from hudi015 import Hudi015Error
from orders import SCHEMA, orders
from parka_cli import command
from spark_engine import lock_options

# A validator that always objects stops Spark between writing its files and committing.
FAIL_BEFORE_COMMIT = {
    "hoodie.precommit.validators": "org.apache.hudi.client.validator.SqlQuerySingleResultPreCommitValidator",
    "hoodie.precommit.validators.single.value.sql.queries": "select 1#2",
}
CLEAN = {"hoodie.clean.automatic": "true"}
DYING = {"mor": {}, "cow-metadata": {"kind": "cow", "metadata": True}, "version-6": {"version": 6}}


def step_until(process, moment):
    """Run a process in short steps. Return whether it stands stopped at the moment, and not ended."""
    while True:
        os.kill(process.pid, signal.SIGSTOP)
        if os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
            return False
        if moment():
            return True
        os.kill(process.pid, signal.SIGCONT)
        time.sleep(0.00005)


@contextmanager
def paused_upsert(table, rows, moment):
    """Yield a `parka upsert` that is stopped while moment() holds, and kill it afterwards."""
    path = table.layout.path
    upsert = command("upsert", path, table.layout.stage(rows), "--no-maintain", "--quiet")
    backup = shutil.copytree(path, path.with_name("backup"))
    for _ in range(30):
        with subprocess.Popen(upsert, stdout=subprocess.DEVNULL) as process:
            try:
                if step_until(process, moment):
                    yield process
                    return
            finally:
                process.kill()
        assert process.returncode == 0
        # On a busy machine one step can pass the moment by.
        shutil.rmtree(path)
        shutil.copytree(backup, path)
    pytest.fail("the moment never came")


def mid_write(table):
    """The moment when a pending write has made a base file and a log (or two base files) and holds no lock."""
    before = set(table.layout.data_files())
    lock = table.layout.path / ".hoodie" / "lock"
    return lambda: table.layout.pending() and len(set(table.layout.data_files()) - before) >= 2 and not lock.exists()


def large_write(ts):
    """Updates in the north, and enough new rows there that the write takes a while."""
    return (
        orders(range(0, 20, 2), ts)
        + orders(range(1000, 41_000, 2), ts, region="north")
        + orders([50_000], ts, region="west")
    )


def kill_parka_mid_write(table):
    with paused_upsert(table, large_write(99), mid_write(table)):
        [dead] = table.layout.pending()
    assert table.layout.data_files(f"*{dead}*")
    return dead


def kill_spark_mid_write(table):
    with pytest.raises((Py4JJavaError, Hudi015Error), match=r"(?i)validat"):
        table.spark.upsert(orders(range(10, 30), 99), FAIL_BEFORE_COMMIT)
    [dead] = table.layout.pending()
    assert table.layout.data_files(f"*{dead}*")
    return dead


def expire_heartbeat(table, instant):
    an_hour_ago = time.time() - 3600
    os.utime(table.layout.path / ".hoodie" / ".heartbeat" / instant, (an_hour_ago, an_hour_ago))


def assert_rolled_back(table, dead):
    assert table.layout.pending() == []
    assert table.layout.data_files(f"*{dead}*") == []
    assert "rollback" in {instant.action for instant in table.layout.instants()}


@pytest.mark.parametrize("layout", DYING.values(), ids=DYING)
def test_spark_rolls_back_a_dead_parka_write(share, layout):
    table = share(SCHEMA, **layout)
    table.upsert(table.parka, orders(range(20), 1))
    dead = kill_parka_mid_write(table)
    table.check()
    table.upsert(table.spark, orders(range(0, 24, 3), 2))
    assert_rolled_back(table, dead)
    table.upsert(table.parka, orders(range(0, 24, 4), 3) + orders([1000], 3))
    table.check()


def test_spark_with_the_lock_rolls_back_once_the_heartbeat_expires(share):
    table = share(SCHEMA)
    table.spark.options |= lock_options(table.layout) | CLEAN
    table.upsert(table.parka, orders(range(20), 1))
    dead = kill_parka_mid_write(table)
    expire_heartbeat(table, dead)
    table.upsert(table.spark, orders(range(0, 24, 3), 2))
    assert_rolled_back(table, dead)
    table.upsert(table.parka, orders(range(0, 24, 4), 3))
    table.check()


@pytest.mark.parametrize("layout", DYING.values(), ids=DYING)
def test_parka_rolls_back_a_dead_spark_write(share, layout):
    table = share(SCHEMA, **layout)
    table.upsert(table.parka, orders(range(20), 1))
    dead = kill_spark_mid_write(table)
    table.check()
    table.upsert(table.parka, orders(range(0, 24, 3), 2))
    assert_rolled_back(table, dead)
    table.upsert(table.spark, orders(range(0, 24, 4), 3))
    table.check()


def test_parka_spares_a_spark_write_until_its_heartbeat_expires(share):
    table = share(SCHEMA)
    table.spark.options |= lock_options(table.layout)
    table.upsert(table.parka, orders(range(20), 1))
    dead = kill_spark_mid_write(table)
    table.upsert(table.parka, orders(range(0, 24, 3), 2))
    assert table.layout.pending() == [dead]
    table.check()
    expire_heartbeat(table, dead)
    table.upsert(table.parka, orders(range(0, 24, 4), 3))
    assert_rolled_back(table, dead)
    table.check()


@pytest.mark.parametrize("numbers", [[1, 3], [0, 2, 1000]], ids=["other rows", "the same rows"])
def test_spark_commits_during_a_parka_write(share, numbers):
    """Spark sees the heartbeat and spares the write. Parka sees Spark's commit, and retries if they overlap."""
    table = share(SCHEMA)
    table.spark.options |= lock_options(table.layout) | CLEAN
    table.upsert(table.parka, orders(range(20), 1))
    rows = large_write(2)
    with paused_upsert(table, rows, mid_write(table)) as parka:
        pending = table.layout.pending()
        table.upsert(table.spark, orders(numbers, 3))
        assert table.layout.pending() == pending
        parka.send_signal(signal.SIGCONT)
        assert parka.wait(60) == 0
    table.expect(rows)
    assert table.layout.pending() == []
    table.check()


def waits_for_a_lock(spark):
    stacks = (thread.toString() for thread in spark.sparkContext._jvm.org.apache.spark.util.Utils.getThreadDump())
    return any("Thread.sleep" in stack and "LockManager.lock" in stack for stack in stacks)


def test_spark_waits_for_parkas_lock(share, spark):
    table = share(SCHEMA)
    table.spark.options |= lock_options(table.layout) | {"hoodie.write.lock.client.wait_time_ms_between_retry": "500"}
    table.upsert(table.parka, orders(range(20), 1))
    ours, lock = orders([0, 2], 2), table.layout.path / ".hoodie" / "lock"
    with ThreadPoolExecutor(1) as pool, paused_upsert(table, ours, lock.exists) as parka:
        before = table.layout.instants()
        theirs = pool.submit(table.upsert, table.spark, orders([1, 3], 2))
        while not waits_for_a_lock(spark):
            assert not theirs.done(), theirs.exception()
            time.sleep(0.1)
        time.sleep(1)
        assert table.layout.instants() == before
        parka.send_signal(signal.SIGCONT)
        assert parka.wait(60) == 0
        theirs.result(120)
    table.expect(ours)
    table.check()


def test_parka_waits_for_sparks_lock(share, spark):
    table = share(SCHEMA)
    table.upsert(table.parka, orders(range(20), 1))
    before = table.layout.instants()
    with ThreadPoolExecutor(1) as pool:
        with table.spark.holding_the_lock():
            ours = pool.submit(table.upsert, table.parka, orders([0, 1], 2))
            time.sleep(2)
            assert not ours.done(), ours.exception()
            assert table.layout.instants() == before
        ours.result(60)
    table.check()
