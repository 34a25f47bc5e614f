"""From a table to the rows that a report can use, with an account of the others."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sktopic.cli._cells._column import Column, filled, is_empty
from sktopic.cli._cells._dates import read_dates
from sktopic.cli._cells._labels import read_labels
from sktopic.cli._cells._ratings import looks_like_a_date, looks_like_a_number, read_ratings
from sktopic.cli._errors import MAX_CHARACTERS, MAX_LABELS, MAX_ROWS, InputError, excerpt
from sktopic.cli._files import DAMAGE, Source, Table, open_table
from sktopic.cli._files._table import fold, is_blank
from sktopic.cli._skipped import Ledger

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass(frozen=True)
class Request:
    """The user's names of the columns, by role, and what was said about their cells."""

    columns: dict[str, str]
    as_labels: bool = False
    date_order: str | None = None


@dataclass(frozen=True)
class Rows:
    """Usable rows, indexed by their line, with a column for each role."""

    frame: pd.DataFrame
    # The file's own names of those columns.
    names: dict[str, str]
    unit: str
    skipped: Ledger
    # Rows that are used, but have no group or no date.
    incomplete: Ledger

    @property
    def has_labels(self) -> bool:
        return "target" in self.frame and self.frame["target"].dtype.kind != "f"


def read_rows(
    source: Source, request: Request, progress: Callable[[int], None] = lambda n_rows: None
) -> Rows:
    table = open_table(source, list(request.columns.values()))
    positions = {role: table.position(name) for role, name in request.columns.items()}
    if positions["text"] == positions.get("target"):
        raise InputError("--text and --target name the same column.")
    names = {role: table.names[position] for role, position in positions.items()}
    skipped, incomplete = Ledger(table.unit), Ledger(table.unit)
    frame = _gather(table, positions, skipped, progress)
    n_rows = len(frame) + skipped.count
    if not n_rows:
        raise InputError(f"{source.path} has a header but no rows.")
    frame = _without_headings(frame, names, skipped)
    skipped.stop_if_many(n_rows)

    if "target" in frame:
        cells = frame["target"].rename(names["target"])
        values = _account(_read_target(cells, request.as_labels), cells, skipped)
        skipped.stop_if_many(n_rows, "Correct them, or pass --labels if the values are classes.")
        frame = frame.loc[values.index].assign(target=values)
    if "by" in frame:
        frame["by"] = read_labels(frame["by"])
        incomplete.add_empty(f"{names['by']!r} is empty", frame.index[frame["by"].isna()])
    if "time" in frame:
        cells = frame["time"].rename(names["time"])
        frame["time"] = _account(read_dates(cells, request.date_order), cells, incomplete)
        incomplete.stop_if_many(len(frame), "Write dates in one form, best as 2024-01-31.")
    for role in {"by", "time"} & set(frame):
        if len(frame) and frame[role].isna().all():
            raise InputError(f"The column {names[role]!r} is empty.")
    return Rows(frame, names, table.unit, skipped, incomplete)


def usable_texts(batch: pd.DataFrame, position: int, ledger: Ledger) -> pd.Series:
    """Return a batch's texts, less those of the rows that are entered in the `ledger`."""
    is_sound = batch[DAMAGE] == ""
    ledger.add_unreadable(batch[DAMAGE][~is_sound])
    cells = batch[position][is_sound]
    faults = pd.Series(f"is longer than {MAX_CHARACTERS:,} characters", cells.index)
    is_long = cells.map(len).to_numpy(int) > MAX_CHARACTERS
    ledger.add_unreadable(faults[is_long], "the text")
    has_none = cells.map(is_empty).to_numpy(bool) & ~is_long
    ledger.add_empty("there is no text", cells.index[has_none])
    cells = cells[~has_none & ~is_long]
    texts = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
    return pd.Series(texts, cells.index, dtype=object)


def _gather(
    table: Table, positions: dict[str, int], skipped: Ledger, progress: Callable[[int], None]
) -> pd.DataFrame:
    parts, n_rows = [pd.DataFrame(columns=list(positions), index=pd.Index([], dtype=int))], 0
    for batch in table.batches:
        batch = batch[~is_blank(batch)]
        n_rows += len(batch)
        if n_rows > MAX_ROWS:
            raise InputError(
                f"The file has more than {MAX_ROWS:,} rows. Make the report from a sample, and "
                "apply its model to all of them with sktopic predict."
            )
        texts = usable_texts(batch, positions["text"], skipped)
        part = batch.loc[texts.index, list(positions.values())].set_axis(list(positions), axis=1)
        parts.append(part.assign(text=texts))
        progress(n_rows)
    return pd.concat(parts)


def _without_headings(frame: pd.DataFrame, names: dict[str, str], skipped: Ledger) -> pd.DataFrame:
    """Leave out a total below the data, and the headers inside files that were joined."""
    is_header = (frame.to_numpy() == np.array([names[role] for role in frame], object)).all(axis=1)
    skipped.add_empty("the header is repeated", frame.index[is_header])
    frame = frame[~is_header]
    if len(frame) and fold(frame["text"].iloc[-1]).rstrip(":") in _SUMMARY_WORDS:
        skipped.add_empty("the row sums up the others", frame.index[-1:])
        return frame.iloc[:-1].copy()
    return frame.copy()


def _account(column: Column, cells: pd.Series, ledger: Ledger) -> pd.Series:
    """Enter the `cells` that gave no value in the `ledger`, and return the others' values."""
    empty = cells.index.difference(column.values.index).difference(column.faults.index)
    for written, lines in empty.groupby(cells[empty].str.strip()).items():
        ledger.add_empty(f"{cells.name!r} is {repr(written) if written else 'empty'}", lines)
    ledger.add_unreadable(column.faults, repr(cells.name), cells)
    return column.values


def _read_target(cells: pd.Series, as_labels: bool) -> Column:
    """Return numbers if most cells are such and take more than two values, and else labels."""
    cells = filled(cells[cells.str.strip() != "NA"])
    counts = cells.value_counts()

    def share(test: Callable[[str], bool]) -> float:
        return sum(count for cell, count in counts.items() if test(cell)) / max(len(cells), 1)

    if not as_labels and share(looks_like_a_number) >= 0.5:
        values, faults = read_ratings(cells)
        if values.nunique() != 2:
            return Column(values.astype(float), faults)
        # Two values are two classes. Each is named by its first cell, such as "1 - yes".
        spellings = read_labels(cells[values.index]).groupby(values).first()
        return Column(values.map(spellings).astype(object), faults)
    if not as_labels and share(looks_like_a_date) >= 0.5:
        raise InputError(
            f"The column {cells.name!r} holds dates, such as {excerpt(counts.index[0])}. "
            "A spreadsheet may have made them from ratings like 4/5: import that column as text."
        )
    labels = read_labels(cells)
    sizes = labels.value_counts()
    if len(sizes) > min(MAX_LABELS, max(len(labels) / 2, 2)):
        raise InputError(
            f"The column {cells.name!r} has {len(sizes):,} different labels in "
            f"{len(labels):,} rows, such as {excerpt(sizes.index[-1])}. A target is a rating, or "
            f"one of at most {MAX_LABELS} labels that recur. Are --text and --target swapped?"
        )
    # A survey's question, or a header under numbered columns, would be a class of its own.
    is_heading = (labels.iloc[:2].map(sizes) == 1).cummin()
    faults = pd.Series("looks like a heading", is_heading.index[is_heading], dtype=object)
    return Column(labels.drop(faults.index), faults)
