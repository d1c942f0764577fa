"""Compact a Hudi table on a Spark cluster. Spark only schedules: every task runs the parka binary.

    spark-submit deploy/compact_spark.py s3://lake/trips --parka ./parka --tasks 64

It needs no Hudi or S3 jars. The driver and the executors need the table's credentials, and one platform for the binary.
"""

import argparse
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext


def compact(parka: str, table: str, *flags: str) -> dict[str, Any]:
    done = subprocess.run([parka, "compact", "--json", *flags, "--", table], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"parka compact {' '.join(flags)} exited with {done.returncode}: {done.stderr.strip()}")
    sys.stderr.write(done.stderr)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def run_task(name: str, table: str, flags: list[str], share: str) -> int:
    """Run on an executor, and return how often the task had failed before."""
    context = TaskContext.get()
    assert context
    compact(SparkFiles.get(name), table, *flags, f"--task={share}", f"--threads={context.cpus()}")
    return context.attemptNumber()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--parka", default="parka", help="the binary to ship (default: the one on the PATH)")
    parser.add_argument("--tasks", type=int, default=64, help="the number of shares (default: 64)")
    parser.add_argument("--memory", help="each task's budget, such as 2GiB; leave room for it beside the JVM")
    parser.add_argument("--instant", help="go on with this plan, and make none")
    parser.add_argument("--partitions", help="plan only these")
    parser.add_argument("--max-bytes", help="plan about this much reading at most")
    options = parser.parse_args()
    if options.tasks < 1:
        parser.error("--tasks must be 1 or more")
    if options.instant and (options.partitions or options.max_bytes):
        parser.error("the plan of --instant is already made; leave out --partitions and --max-bytes")
    if not (found := shutil.which(options.parka)):
        parser.error(f"{options.parka} is no program; give the binary's path with --parka")
    options.parka = str(Path(found).resolve())
    return options


def given(**flags: str | None) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value]


def main() -> None:
    options = parse_arguments()
    parka, table, tasks, instant = options.parka, options.table, options.tasks, options.instant
    # The plan comes after the cluster, so that it does not wait on the timeline for one.
    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "parka compact")) as spark:
        if not instant:
            scope = given(partitions=options.partitions, max_bytes=options.max_bytes)
            plan = compact(parka, table, "--plan", f"--tasks={tasks}", *scope)
            if not (instant := plan["instant"] or plan.get("waiting")):
                print(json.dumps(plan | {"retries": 0}))
                return
        print(f"running compaction {instant}; after a failure, go on with --instant {instant}", file=sys.stderr)
        spark.addFile(parka)
        task = partial(run_task, Path(parka).name, table, given(instant=instant, memory=options.memory))
        retries = spark.parallelize([f"{i}/{tasks}" for i in range(tasks)], tasks).map(task).sum()
    print(json.dumps(compact(parka, table, f"--instant={instant}", "--commit") | {"retries": retries}))


if __name__ == "__main__":
    main()
