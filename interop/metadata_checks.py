"""Checks of a metadata table. Spark trusts it, so a file or a bound that it lacks is rows silently lost."""

import duckdb
import pyarrow as pa

from layout import Row
from parka_cli import run
from shared_table import SharedTable

WITHOUT_SKIPPING = {"hoodie.enable.data.skipping": "false"}
WITHOUT_METADATA = WITHOUT_SKIPPING | {"hoodie.metadata.enable": "false"}
WITH_METADATA = {"hoodie.metadata.enable": "true"}


def check_listing(table: SharedTable) -> None:
    """Hudi finds in the metadata table exactly the files on disk, and plans the same read without it."""
    assert "files" in table.layout.indexes()
    on_disk = {str(file): file.stat().st_size for file in table.layout.data_files()}
    listed = table.spark.listed_files()
    assert listed == on_disk, f"only listed or only on disk: {sorted(listed.items() ^ on_disk.items())}"
    planned, walked = table.spark.input_files(WITH_METADATA), table.spark.input_files(WITHOUT_METADATA)
    assert planned == walked, f"read only with or only without it: {sorted(set(planned) ^ set(walked))}"
    run("verify", table.layout.path)


def passing(table: SharedTable, where: str) -> list[Row]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        rows = database.from_arrow(pa.Table.from_pylist(table.rows, table.layout.schema))
        found: list[Row] = rows.filter(where).to_arrow_table().to_pylist()
    assert 0 < len(found) < len(table.rows), f"{where} tells nothing: it selects {len(found)} rows"
    return found


def check_skipping(table: SharedTable, filters: list[str]) -> None:
    """Each filter gives the map's rows with data skipping and without, and Spark does skip by the statistics."""
    assert "column_stats" in table.layout.indexes()
    skipping, reading_all = table.spark.scan_each(filters), table.spark.scan_each(filters, WITHOUT_SKIPPING)
    for where, some, every in zip(filters, skipping, reading_all, strict=True):
        want = passing(table, where)
        table.assert_rows(f"Spark without data skipping, where {where},", every, want)
        table.assert_rows(f"Spark with data skipping, where {where},", some, want)
        table.assert_rows(f"Parka, where {where},", table.parka.scan(where), want)
    assert table.spark.files_opened(f"ts > {2**62}") == 0, "some file has no statistics"
