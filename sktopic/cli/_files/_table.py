"""A table as every format gives it, and how its header is found."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from sktopic.cli._errors import InputError, excerpt

# The column of a batch that says why a row could not be cut into cells, and is "" if it could.
DAMAGE = "damage"
BATCH_ROWS = 20_000
# Titles and details of the export may fill so many rows above the header.
HEAD_ROWS = 100
_LISTED_NAMES = 60


@dataclass(frozen=True)
class Table:
    """Batches of string cells, with columns numbered from 0 and rows by their `unit`."""

    names: list[str]
    batches: Iterator[pd.DataFrame]
    unit: str

    def position(self, name: str) -> int:
        """Find a column by its exact name, or else in any case and spacing."""
        found = [i for i, own in enumerate(self.names) if own == name]
        found = found or [i for i, own in enumerate(self.names) if fold(own) == fold(name)]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        if not found:
            names = [excerpt(own, 80) for own in self.names if own]
            more = ", ..." if len(names) > _LISTED_NAMES else ""
            raise InputError(
                f"There is no column {name!r}. The columns are "
                f"{', '.join(names[:_LISTED_NAMES])}{more}. If the file has no header, give the "
                "columns' numbers, counted from 1."
            )
        return found[0]


def fold(value: str) -> str:
    """Return what is left of a name or a label without its case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def find_header(rows: Sequence[Sequence[str]], wanted: list[str]) -> tuple[int, int]:
    """Return how many of the `wanted` names the likeliest header has, and its place.

    The place is -1 if there is no header, and the names are the numbers of columns.
    """
    names = {fold(name) for name in wanted}
    matches = [len(names & {fold(cell) for cell in row}) for row in rows]
    if all(name.isdecimal() for name in names):
        return (len(wanted), 0) if matches[:1] == [len(names)] else (0, -1)
    if any(matches):
        return max(matches) + len(wanted) - len(names), matches.index(max(matches))
    # No name is right. The message should list the first row that looks as full as the data.
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2] if filled else 0
    return 0, next((place for place, count in enumerate(filled) if count >= usual), -1)


def header_names(rows: Sequence[Sequence[str]], place: int, width: int) -> list[str]:
    if place < 0:
        return [str(number + 1) for number in range(width)]
    return [cell.strip() for cell in rows[place]]


def is_blank(batch: pd.DataFrame) -> pd.Series:
    rows = batch.to_numpy().tolist()
    return pd.Series([not "".join(row).strip() for row in rows], batch.index, dtype=bool)


def only_data(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Leave out a survey tool's further header rows."""
    for number, batch in enumerate(batches):
        if len(batch := batch if number else batch.iloc[_survey_header_rows(batch) :]):
            yield batch


def _survey_header_rows(batch: pd.DataFrame) -> int:
    """Count them by the marks that Qualtrics and SurveyMonkey put in the last one."""
    for place, row in enumerate(batch.iloc[:2].to_numpy()):
        if any("ImportId" in cell[:12] or cell == "Open-Ended Response" for cell in row):
            return place + 1
    return 0


def in_batches(rows: Iterable[tuple[int, list[str]]]) -> Iterator[pd.DataFrame]:
    """Gather numbered rows, each of which ends with its damage."""
    rows = iter(rows)
    while chunk := list(islice(rows, BATCH_ROWS)):
        numbers, cells = zip(*chunk, strict=True)
        yield pd.DataFrame(cells, list(numbers), [*range(len(cells[0]) - 1), DAMAGE], dtype=object)


def as_text(value: object) -> str:
    """Write a typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or value != value else str(value)
