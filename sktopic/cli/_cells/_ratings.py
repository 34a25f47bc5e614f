"""Ratings as people write them: 4,5 and 4/5 and 4.0 out of 5 stars."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from sktopic.cli._cells._column import Column
from sktopic.cli._files._table import fold

_RATING = re.compile(
    r"""
    (?:(?:rated|rating|score|note|stars):?\ ?)? [$€£¥]?
    (?P<number> [-+]? (?:\d+(?:[.,]\d+)*\.? | [.,]\d+) (?:e[-+]?\d+)? )
    (?: (?:\ stars?)? \ ? (?:/|out\ of|of|von|sur|de|su|van|av|z|из) \ ? (?P<top>\d+) (?:[.,]0+)? )?
    # A unit, or the name of a point of the scale: "4 stars", "5 - very good", "4星".
    (?: (?:\ |[-:=(]\ ?|stars?|[*%]|[^\x00-\x7f]) \D* )?
    """,
    re.VERBOSE,
)
_STARS = re.compile(r"([★⭐*]+)(\.5)?[☆]*")
# Excel turns 4/5 into "4-May" or "5-Apr", depending on the country.
_MANGLED = re.compile(r"\d\d?[- ](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\.?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*")
# Values that lie beyond the others by this many times their range are codes or totals.
_FAR = 5
_SMALLEST_RANGE = 4


class _Written(NamedTuple):
    number: str
    top: int | None


def read_ratings(cells: pd.Series) -> Column:
    counts = cells.value_counts()
    written = {cell: form for cell in counts.index if (form := _match(cell))}
    faults = {cell: "is not a number" for cell in counts.index if cell not in written}

    tops: Counter[int] = Counter()
    for cell, form in written.items():
        if form.top is not None:
            tops[form.top] += counts[cell]
    usual_top = max(tops, key=tops.__getitem__, default=None)
    decimal_mark = _decimal_mark([form.number for form in written.values()])

    values = {}
    for cell, (number, top) in written.items():
        value = _to_float(number, decimal_mark)
        if value is None:
            faults[cell] = "has a comma that may mark decimals or thousands"
        elif not math.isfinite(value):
            faults[cell] = "is not a number"
        elif top is not None and (top != usual_top or value > top):
            faults[cell] = f"is not on the scale of the others, out of {usual_top}"
        else:
            values[cell] = value
    low, high = _scale(np.array(list(values.values())), counts[list(values)].to_numpy())
    for cell in [cell for cell, value in values.items() if not low <= value <= high]:
        faults[cell] = f"is far outside the other values, {low:g} to {high:g}"
        del values[cell]
    return Column.of(cells, values, faults)


def looks_like_a_number(cell: str) -> bool:
    return _match(cell) is not None


def looks_like_a_date(cell: str) -> bool:
    return bool(_MANGLED.fullmatch(fold(cell)) or re.match(r"\d{4}-\d\d-\d\d", cell))


def _match(cell: str) -> _Written | None:
    if len(cell) > 100 or looks_like_a_date(cell):
        return None
    cell = fold(re.sub(" ?½", ".5", cell)).replace("−", "-").replace("\ufe0f", "")
    if stars := _STARS.fullmatch(cell):
        return _Written(f"{len(stars[1])}{stars[2] or ''}", None)
    match = _RATING.fullmatch(cell)
    return _Written(match["number"], int(match["top"]) if match["top"] else None) if match else None


def _decimal_mark(numbers: list[str]) -> str | None:
    """Return the decimal mark of the numbers that can be read in only one way, if they agree."""
    clear = [number for number in numbers if not _THOUSANDS.fullmatch(number)]
    marks = {found[-1] for number in clear if (found := re.findall("[.,]", number))}
    return marks.pop() if len(marks) == 1 else None


def _to_float(number: str, decimal_mark: str | None) -> float | None:
    """Return None if the number is ambiguous, and NaN if it is none."""
    marks = re.findall("[.,]", number)
    if _THOUSANDS.fullmatch(number):
        if marks == [","] and decimal_mark is None:
            return None
        if len(marks) > 1 or marks[0] != (decimal_mark or "."):
            number = number.replace(marks[0], "")
    elif len(set(marks)) == 2:
        number = number.replace(marks[0], "")
    try:
        return float(number.replace(",", "."))
    except ValueError:
        return math.nan


def _scale(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return the ends of the values, without a few that a wide gap sets apart from the rest."""
    if not len(values):
        return 0.0, 0.0
    ordered = np.sort(np.repeat(values, counts))
    # Grow outwards from the middle nine tenths.
    first, last = len(ordered) // 20, len(ordered) - 1 - len(ordered) // 20
    gaps = np.diff(ordered)
    ranges = np.maximum(ordered[last:-1] - ordered[first], _SMALLEST_RANGE)
    last += int(np.append(gaps[last:] > _FAR * ranges, True).argmax())
    ranges = np.maximum(ordered[last] - ordered[1 : first + 1], _SMALLEST_RANGE)
    first -= int(np.append((gaps[:first] > _FAR * ranges)[::-1], True).argmax())
    if ordered[first] == ordered[last]:  # One value is no scale: most amounts may be zero.
        first, last = 0, -1
    return float(ordered[first]), float(ordered[last])
