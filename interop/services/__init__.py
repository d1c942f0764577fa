"""Real servers on loopback, each started by the script of its name in this folder.

with Service("metastore") as metastore:
    print(metastore.address)
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

from minio_server import free_port

TWO_PORTS = {"kafka", "pulsar"}
START_SECONDS = 600  # a first start may download


class Service:
    """A server that starts in the background at once, so that several can start side by side."""

    def __init__(self, name: str, *arguments: object) -> None:
        """The arguments follow the script's folder and its own ports."""
        self.name = name
        self.ports = [free_port() for _ in range(2 if name in TWO_PORTS else 1)]
        # PostgreSQL may run as another user, who cannot enter pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix=f"parka-{name}-"))
        self.folder.chmod(0o755)
        self.command = [
            str(part) for part in (Path(__file__).parent / f"{name}.sh", self.folder, *self.ports, *arguments)
        ]
        self.start()

    def start(self) -> None:
        """After stop, this brings the server back with its data and its ports."""
        environment = os.environ | {"PYTHON": sys.executable}
        with (self.folder / "out").open("w") as out:
            self.process = subprocess.Popen(
                self.command, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )

    def wait(self) -> list[str]:
        """Return the server's addresses once it is ready."""
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            for line in (self.folder / "out").read_text().splitlines():
                if line.startswith("ready "):
                    return line.split()[1:]
            time.sleep(0.1)
        logs = [file.read_text()[-4000:] for file in (self.folder / "out", self.folder / "log") if file.exists()]
        raise RuntimeError("\n".join([f"{self.name} is not running:", *logs]))

    @property
    def address(self) -> str:
        return self.wait()[0]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The data is thrown away, but PostgreSQL has children to end.
        self.stop(signal.SIGQUIT if self.name == "postgres" else signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)
