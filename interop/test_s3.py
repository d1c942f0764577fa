"""Parka on real MinIO."""

import subprocess
from pathlib import Path

from metadata_checks import check_listing
from orders import SCHEMA, History
from parka_cli import run

ROOT = Path(__file__).parent.parent


def test_storage_conforms(minio_endpoint):
    command = ["go", "test", "-count=1", "-vet=off", "./storage", "-s3", minio_endpoint]
    subprocess.run(command, cwd=ROOT, check=True)


def test_spark_reads_a_copy_of_a_table_that_was_written_there(share, minio):
    table = share(SCHEMA, metadata=True)
    history, url = History(table, seed=11), f"{minio.url}/shared"

    def upsert(rows, *flags):
        run("upsert", url, table.layout.stage(rows), *flags)
        table.expect(rows)

    upsert(history.new(40), *table.parka.creation_flags())
    upsert(history.changes())
    run("compact", url)
    upsert(history.changes())
    run("clean", url, "--keep-commits=1")
    minio.download("shared", table.layout.path)
    table.check()
    check_listing(table)
