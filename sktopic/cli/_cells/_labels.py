"""Labels and groups, whose spellings differ in case and spaces."""

import re
import unicodedata

import pandas as pd

from sktopic.cli._cells._column import filled
from sktopic.cli._files._table import fold


def read_labels(cells: pd.Series) -> pd.Series:
    """Give every label its most common spelling. Empty cells are left out."""
    cells = filled(cells)
    usual: dict[str, str] = {}
    labels = {}
    # Sorting first settles ties whatever the order of the rows.
    for cell in cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        tidy = " ".join(unicodedata.normalize("NFC", cell).split())
        tidy = re.sub(r"^(-?\d+)\.0$", r"\1", tidy)
        labels[cell] = usual.setdefault(fold(tidy), tidy)
    return cells.map(labels).astype(object)
