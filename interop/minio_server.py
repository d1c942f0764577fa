"""A real MinIO server on loopback, with dummy keys."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from pyarrow import fs

KEY, SECRET, REGION = "testkey", "testsecret", "us-east-1"
SERVER_ENVIRONMENT = {
    "MINIO_ROOT_USER": KEY,
    "MINIO_ROOT_PASSWORD": SECRET,
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
}


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    name: str

    @property
    def url(self) -> str:
        return f"s3://{self.name}"

    @property
    def environment(self) -> dict[str, str]:
        """What points the AWS SDK at this server, whatever the user's own settings say."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def filesystem(self) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            endpoint_override=self.endpoint,
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            allow_bucket_creation=True,
        )

    def download(self, folder: str, target: Path) -> None:
        """Copy the objects under a folder of the bucket to disk."""
        store, prefix = self.filesystem(), f"{self.name}/{folder}/"
        for entry in store.get_file_info(fs.FileSelector(prefix, recursive=True)):
            if entry.is_file:
                file = target / entry.path.removeprefix(prefix)
                file.parent.mkdir(parents=True, exist_ok=True)
                with store.open_input_stream(entry.path, compression=None) as stream:
                    file.write_bytes(stream.read())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Run a server that keeps its objects in the folder, and yield its endpoint."""
    if not shutil.which("minio"):
        raise RuntimeError("minio is not on the PATH; interop/run installs conda-forge's minio-server with micromamba")
    port, log = free_port(), folder / "log"
    command = ["minio", "server", "--quiet", f"--address=127.0.0.1:{port}", f"--certs-dir={folder}", f"{folder}/data"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=os.environ | SERVER_ENVIRONMENT, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"minio did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
