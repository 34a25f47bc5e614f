"""The result of reading a column."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from sktopic.cli._files._table import fold

_NOTHING = {"", "-", "--", "n/a", "nan", "nat", "null", "<na>", "\\n"}
_NOTHING |= {"#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}


class Column(NamedTuple):
    """The `values` of the cells that could be read, and the `faults` of those that could not.

    Both are indexed by line. Cells that were left empty are in neither.
    """

    values: pd.Series
    faults: pd.Series

    @classmethod
    def of(cls, cells: pd.Series, values: Mapping[str, object], faults: dict[str, str]) -> "Column":
        """Spread what was found for each distinct cell over all rows."""
        return cls(cells[cells.isin(values)].map(values), cells[cells.isin(faults)].map(faults))


def is_empty(cell: str) -> bool:
    """Whether a cell is blank or says so. "NA" and "none" do not, as they can be real answers."""
    return (len(cell) < 10 and fold(cell) in _NOTHING) or cell.isspace()


def filled(cells: pd.Series) -> pd.Series:
    return cells[~cells.isin([cell for cell in cells.unique() if is_empty(cell)])]
