"""The Spark driver in deploy/ compacts a table on MinIO with two executors, while one task is killed."""

import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pyspark

from orders import SCHEMA, History, order
from parka_cli import arrow, command, json_lines, run
from spark_hudi import ENVIRONMENT

DRIVER = Path(__file__).parent.parent / "deploy" / "compact_spark.py"
TASKS, GROUPS = 4, 12
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def gate(endpoint):
    """Relay to MinIO, but hold every base file after the first until the gate is opened."""
    first, reached, opened = threading.Lock(), threading.Event(), threading.Event()

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                request = data.split(b"\r\n", 1)[0]
                is_base_file = request.startswith(b"PUT ") and b".parquet" in request and b".marker" not in request
                if is_base_file and not first.acquire(blocking=False):
                    reached.set()
                    opened.wait()
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", int(endpoint.rsplit(":", 1)[1]))) as minio:
                threading.Thread(target=pump, args=(self.request, minio), daemon=True).start()
                pump(minio, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", reached, opened
        finally:
            opened.set()
            server.shutdown()


def descendants(root):
    """The arguments of each process below the one that the test started, by its id."""
    children = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            children.setdefault(int(stat.read_text().rsplit(")", 1)[1].split()[1]), []).append(int(stat.parent.name))
    found, parents = {}, [root]
    while parents:
        for child in children.get(parents.pop(), []):
            with suppress(OSError):
                found[child] = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            parents.append(child)
    return found


@contextmanager
def submit(folder, endpoint, *args):
    """Workers write under SPARK_HOME, so that is a folder of links."""
    home = folder / "spark"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": folder,
        "spark.driver.extraJavaOptions": SMALL_JVM,
        "spark.executor.extraJavaOptions": SMALL_JVM,
    }
    line = [home / "bin/spark-submit", "--master=local-cluster[2,1,1024]"]
    line += [f"--conf={key}={value}" for key, value in settings.items()]
    env = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable, "AWS_ENDPOINT_URL": endpoint}
    with (
        (folder / "spark.log").open("w") as log,
        subprocess.Popen(
            [*line, DRIVER, *args], env=os.environ | ENVIRONMENT | env, cwd=folder, stdout=subprocess.PIPE, stderr=log
        ) as driver,
    ):
        try:
            yield driver
        finally:
            if driver.poll() is None:
                for pid in [*descendants(driver.pid), driver.pid]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            print((folder / "spark.log").read_text()[-4000:])


def test_two_executors_compact_beside_a_writer(share, minio, tmp_path):
    table = share(SCHEMA, metadata=True)
    history, url = History(table, seed=9), f"{minio.url}/shared"

    def upsert(rows, *flags):
        run("upsert", url, table.layout.stage(rows), *flags)
        table.expect(rows)

    def spread(ts):
        return [order(1000 + n, ts, region=f"r{n % (GROUPS - 2)}") for n in range(100)]

    upsert(history.new(40) + spread(1), *table.parka.creation_flags())
    upsert([history.revised(row, 150) for row in history.live(30)] + spread(2))
    planned = table.rows

    with (
        gate(minio.endpoint) as (endpoint, reached, opened),
        submit(tmp_path, endpoint, url, f"--parka={command()[0]}", f"--tasks={TASKS}") as driver,
    ):
        deadline, tasks = time.monotonic() + 300, {}
        while len(tasks) < 2 or not reached.is_set():
            assert driver.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
            tasks = {pid: args for pid, args in descendants(driver.pid).items() if "--threads=1" in args}
        assert len({args[0] for args in tasks.values()} - {command()[0]}) == 2, "each executor has its own copy"
        os.kill(min(tasks), signal.SIGKILL)
        # Enough commits for the writer's own upkeep to find the plan overdue.
        for ts in range(3, 15):
            upsert(spread(ts)[:3])
        opened.set()
        for ts in range(15, 20):
            upsert(spread(ts))
        result = json.loads(driver.communicate(timeout=300)[0].splitlines()[-1])

    assert (driver.returncode, result["file_groups"], result["retries"]) == (0, GROUPS, 1)
    assert {row["state"] for row in json_lines("timeline", url)} == {"completed"}
    at_plan = arrow("scan", url, "--read-optimized", "--as-of", result["instant"]).to_pylist()
    table.assert_rows("Parka, from the new base files,", at_plan, planned)
    table.assert_rows("Parka", arrow("scan", url).to_pylist())
    run("verify", url)
    minio.download("shared", table.layout.path)
    table.check()
