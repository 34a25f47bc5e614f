"""Parquet."""

from collections.abc import Iterator

import pyarrow
from pyarrow import parquet

from sktopic.cli._errors import InputError
from sktopic.cli._files._source import Source
from sktopic.cli._files._table import BATCH_ROWS, Table, as_text, in_batches


def open_parquet(source: Source) -> Table:
    content = None
    if source.is_packed:
        with source.open_bytes(in_one_piece=True) as stream:
            content = pyarrow.BufferReader(stream.read())
    try:
        file = parquet.ParquetFile(content or source.path)
    except pyarrow.ArrowException as error:
        raise InputError(f"{source.path} is not a Parquet file: {error}") from error
    rows = enumerate(_rows(file, source), 1)
    return Table(file.schema_arrow.names, in_batches(rows), "row")


def _rows(file: parquet.ParquetFile, source: Source) -> Iterator[list[str]]:
    n_bytes = 0
    with file:
        for batch in file.iter_batches(BATCH_ROWS):
            n_bytes += batch.nbytes
            source.check_size(n_bytes, source.max_bytes)
            for row in zip(*map(_strings, batch.columns), strict=True):
                yield [*row, ""]


def _strings(column: pyarrow.Array) -> list[str]:
    try:
        return column.cast(pyarrow.large_string()).fill_null("").to_pylist()
    except pyarrow.ArrowException:  # Arrow cannot write lists and records as strings.
        return list(map(as_text, column.to_pylist()))
