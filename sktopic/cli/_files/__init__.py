"""The one reader of tables: any format in, batches of string cells out."""

from pathlib import Path

from sktopic.cli._errors import InputError
from sktopic.cli._files._delimited import open_delimited
from sktopic.cli._files._json import open_json
from sktopic.cli._files._parquet import open_parquet
from sktopic.cli._files._source import Source
from sktopic.cli._files._table import DAMAGE, Table
from sktopic.cli._files._workbook import open_workbook

__all__ = ["DAMAGE", "Source", "Table", "open_table"]


def open_table(source: Source, wanted: list[str]) -> Table:
    """Open the table that has the `wanted` columns. They also tell its header from a title."""
    _check_file(source.path)
    if source.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        table = open_workbook(source, wanted)
    elif source.suffix in (".parquet", ".pq"):
        table = open_parquet(source)
    elif source.suffix in (".json", ".jsonl", ".ndjson"):
        table = open_json(source)
    else:
        table = open_delimited(source, wanted)
    for name in wanted:
        table.position(name)
    return table


def _check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Name a file.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
