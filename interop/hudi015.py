"""Hudi 0.15.0 on Spark 3.5. It needs a Python environment of its own, so it runs in a second process.

The tests send each call of a `spark_engine.Spark` method there, and this file's main loop answers it.
"""

import os
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from layout import Layout
from spark_engine import NO_UPKEEP, Spark, required_options
from spark_hudi import small_session


class Hudi015Error(Exception):
    pass


class RemoteSpark:
    """Has the methods of Spark whose arguments and results are plain data."""

    def __init__(self, connection: Connection, layout: Layout) -> None:
        self.connection, self.layout = connection, layout
        self.options = required_options(layout) | NO_UPKEEP

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*args: object, **keywords: object) -> Any:
            self.connection.send((self.layout, self.options, method, args, keywords))
            result, failure = self.connection.recv()
            if failure:
                raise Hudi015Error(failure)
            return result

        return call


@contextmanager
def connect() -> Iterator[Connection]:
    if "PARKA_HUDI015_PYTHON" not in os.environ:
        raise RuntimeError("PARKA_HUDI015_PYTHON must name a Python with pyspark 3.5; interop/run installs one")
    ours, theirs = socket.socketpair()
    command = [os.environ["PARKA_HUDI015_PYTHON"], __file__, str(theirs.fileno())]
    # The first Spark sets these to its own installation.
    environment = {name: value for name, value in os.environ.items() if name not in ("SPARK_HOME", "PYTHONPATH")}
    with subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment), Connection(ours.detach()) as link:
        theirs.close()
        yield link


def serve(connection: Connection) -> None:
    session = small_session()
    if not session.version.startswith("3.5."):
        sys.exit(f"Hudi 0.15.0 needs Spark 3.5, not {session.version}")
    with suppress(EOFError):
        while True:
            layout, options, method, args, keywords = connection.recv()
            spark = Spark(session, layout)
            spark.options = options
            try:
                connection.send((getattr(spark, method)(*args, **keywords), None))
            except Exception:
                connection.send((None, traceback.format_exc()))
    session.stop()


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
