"""CSV and TSV. pandas parses; this module chooses the dialect and finds rows that were mangled."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from sktopic.cli._errors import MAX_PIECE_BYTES, InputError
from sktopic.cli._files._source import Source
from sktopic.cli._files._table import (
    BATCH_ROWS,
    DAMAGE,
    HEAD_ROWS,
    Table,
    find_header,
    header_names,
    only_data,
)

# A file of one column is cut at a character that no text has.
_NO_SEPARATOR = "\x1f"
# In order of preference: prose has commas and semicolons by chance, but hardly the others.
_SEPARATORS = "\t|;,"
_HEAD_CHARACTERS = 2**20
# Columns read beyond the header's, to notice rows that have too many cells.
_SPARE_COLUMNS = 4
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


class _Layout(NamedTuple):
    separator: str
    names: list[str]
    lines_above_data: int


def open_delimited(source: Source, wanted: list[str]) -> Table:
    csv.field_size_limit(MAX_PIECE_BYTES)
    with source.open_text() as stream:
        head = stream.read(_HEAD_CHARACTERS)
        if "\0" in head[:4]:
            raise UnicodeError
    if not head.strip():
        raise InputError(f"{source.path} is empty.")
    trials = [_try_layout(head, separator, wanted) for separator in _SEPARATORS]
    layout = max(trials, key=lambda trial: trial[0])[1]
    if len(layout.names) == 1:
        layout = layout._replace(separator=_NO_SEPARATOR)
    return Table(layout.names, only_data(_read(source, layout)), "line")


def _try_layout(head: str, separator: str, wanted: list[str]) -> tuple[tuple[int, float], _Layout]:
    """Rate a separator by the names that it finds, and then by how evenly it cuts the rows."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, HEAD_ROWS)), strict=True)
    widths = Counter(len(row) for row in rows if row)
    width, n_alike = max(widths.items(), key=lambda item: item[1], default=(1, 0))
    evenness = n_alike / len(rows) if width > 1 else 0
    n_found, place = find_header(rows, wanted)
    is_one_column = place < 0 and evenness < 0.8 and wanted == ["1"]
    names = header_names(rows, place, 1 if is_one_column else width)
    return (n_found, evenness), _Layout(separator, names, ends[place] if place >= 0 else 0)


@contextmanager
def _data_lines(source: Source, layout: _Layout) -> Iterator[IO[str]]:
    with source.open_text() as stream:
        for _ in range(layout.lines_above_data):
            stream.readline()
        yield stream


def _read(source: Source, layout: _Layout) -> Iterator[pd.DataFrame]:
    is_quoted = _needs_quotes(source, layout)
    # Spark and MySQL write a quote inside a text as \" and not as "".
    has_escapes = (
        is_quoted and not _is_well_quoted(source, layout) and _is_well_quoted(source, layout, "\\")
    )
    line, n_columns = layout.lines_above_data + 1, len(layout.names) + _SPARE_COLUMNS
    with _data_lines(source, layout) as stream:
        try:
            for cells in pd.read_csv(
                _WithHeader(layout.separator.join(map(str, range(n_columns))), stream),
                sep=layout.separator,
                quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
                escapechar="\\" if has_escapes else None,
                usecols=range(n_columns),
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=BATCH_ROWS,
            ):
                rows = (cells if is_quoted else cells.map(_unquote)).to_numpy()
                batch, line = _number_and_check(rows, line, layout)
                yield batch
        except pd.errors.ParserError as error:
            raise InputError(
                f"{source.path} has a double quote that is never closed, so it may have been cut "
                f"short ({str(error).rpartition(': ')[2].strip()}, below the header)."
            ) from error


class _WithHeader(io.TextIOBase):
    """Puts a line before a stream: only under a header does pandas take rows of any width.

    It also drops the empty lines at the end, which pandas cannot tell from rows of empty cells.
    """

    def __init__(self, header: str, stream: IO[str]) -> None:
        self._header, self._stream, self._n_held_breaks = header, stream, 1

    def read(self, size: int | None = -1) -> str:
        if self._header:
            header, self._header = self._header, ""
            return header
        while piece := self._stream.read(size or -1):
            if kept := piece.rstrip("\n"):
                breaks, self._n_held_breaks = "\n" * self._n_held_breaks, len(piece) - len(kept)
                # pandas 2 would end a cell at a NUL.
                return breaks + kept.replace("\0", " ")
            self._n_held_breaks += len(piece)
        return ""


def _needs_quotes(source: Source, layout: _Layout) -> bool:
    """Whether quotes hold cells together. Where they do not, a stray one must not join lines."""
    separator, n_separators = layout.separator, len(layout.names) - 1
    with _data_lines(source, layout) as lines:
        is_whole_row = Counter(
            line.count(separator) == n_separators for line in lines if '"' in line
        )
    n_others = is_whole_row[False]
    # Prose has commas, so a line can pass for a row by chance, but it hardly has tabs.
    if separator != "\t":
        return n_others > 0 or _is_well_quoted(source, layout)
    return n_others > is_whole_row.total() / 10 or (
        n_others > 0 and _is_well_quoted(source, layout)
    )


def _is_well_quoted(source: Source, layout: _Layout, escape: str | None = None) -> bool:
    with _data_lines(source, layout) as lines:
        rows = csv.reader(
            lines, delimiter=layout.separator, escapechar=escape, skipinitialspace=True, strict=True
        )
        try:
            deque(rows, maxlen=0)
        except csv.Error:
            return False
    return True


def _unquote(cell: str) -> str:
    is_quoted = cell[:1] == '"' and _QUOTED_CELL.fullmatch(cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _number_and_check(rows: np.ndarray, line: int, layout: _Layout) -> tuple[pd.DataFrame, int]:
    """Return the batch whose first row is on `line`, and the line of the next one."""
    width = len(layout.names)
    breaks = np.array(["".join(row).count("\n") for row in rows.tolist()], dtype=int)
    lines = line + np.append(0, np.cumsum(breaks + 1))
    batch = pd.DataFrame(rows[:, :width], index=lines[:-1], dtype=object)
    damage = np.full(len(rows), "", dtype=object)
    damage[(rows[:, width:] != "").any(axis=1)] = (
        "has more cells than the header, as when a text with separators is not in double quotes"
    )
    swallowers = _swallowers(rows, breaks, layout)
    batch[DAMAGE] = pd.Series(damage, batch.index, dtype=object)
    if swallowers:
        lost = np.concatenate([np.arange(lines[row], lines[row + 1]) for row in swallowers])
        batch = batch.reindex(batch.index.union(lost))
        batch.loc[lost] = [*[""] * width, "is run together with others by a stray double quote"]
    return batch, int(lines[-1])


def _swallowers(rows: np.ndarray, breaks: np.ndarray, layout: _Layout) -> list[int]:
    """Find the rows with a cell of several lines that is really several rows."""
    separator, width = layout.separator, len(layout.names)
    if width == 1 or not breaks.any():
        return []
    seen = [set(column) - {""} for column in rows[:, :width].T]

    def holds_rows(cell: str, column: int) -> bool:
        lines = cell.split("\n")
        if len(lines) < 2 or any(line.count(separator) < width - 1 for line in lines[1:-1] if line):
            return False
        # What the first line has after this column, and the last line before it.
        after = lines[0].rsplit(separator, width - 1 - column)[1:]
        before = lines[-1].split(separator, column)[:-1]
        others = [*before, "", *after]
        return len(others) == width and (
            separator == "\t" or any(v.strip('"') in s for v, s in zip(others, seen, strict=True))
        )

    return [
        row
        for row in np.flatnonzero(breaks).tolist()
        if any(map(holds_rows, rows[row], range(width)))
    ]
