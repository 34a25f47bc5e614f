"""Dates. Each is read as the day that was written, whatever its time and time zone."""

import re
import warnings

import pandas as pd

from sktopic.cli._cells._column import Column, filled
from sktopic.cli._errors import InputError, excerpt

_TIME = re.compile(
    r"(?:[T, ]|\bat\b)* ?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AaPp]\.?[Mm]\.?)?"
    r" ?(?:[A-Z]{1,5}\b)? ?(?:[-+]\d\d?(?::?\d\d)?)?"
)
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/., ]+(\d\d?)[-/., ]+(\d{4}|\d\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年년 ]+(\d\d?)(?:[-/.月월 ]+(\d\d?)?[日일.]?)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?")
# Shops write "Reviewed in Canada on March 3, 2020".
_PREAMBLE = re.compile(r"^\D* on (?=\w+ \w+,? \d{4}$)")
_FIRST_YEAR, _LAST_YEAR = 1900, 2100
# Where the year, the month and the day stand among three numbers.
_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}


def read_dates(cells: pd.Series, order: str | None) -> Column:
    """Return days, or plain numbers if the column holds years or the like."""
    cells = filled(cells)
    days = {cell: _without_time(cell) for cell in cells.unique()}
    cells, distinct = cells.map(days).astype(object), set(days.values())
    # Years, waves and week numbers: up to four digits cannot name a day.
    plain = {cell: float(cell) for cell in distinct if re.fullmatch(r"\d{1,4}(\.0)?", cell)}
    values: dict[str, object]
    if cells.isin(plain).mean() > 0.5:
        values = dict(plain)
    else:
        numbers = {cell: m.groups() for cell in distinct if (m := _THREE_NUMBERS.fullmatch(cell))}
        found = _in_one_order(numbers, order, cells)
        found |= {cell: _read_one(cell) for cell in distinct - numbers.keys()}
        values = {cell: day for cell, day in found.items() if day is not None}
    return Column.of(cells, values, dict.fromkeys(distinct - values.keys(), "is not a date"))


def _without_time(cell: str) -> str:
    cell = " ".join(_TIME.sub(" ", cell[:100]).split())
    if _NUMBER.fullmatch(cell) and (n_digits := len(cell.partition(".")[0])) >= 9:
        # Unix time in seconds, or in thousandths of them and so on; as a spreadsheet's day.
        seconds = float(cell) / 1000 ** ((n_digits - 9) // 3)
        return str(int(seconds // 86_400) + 25_569)
    return cell


def _in_one_order(
    numbers: dict[str, tuple[str, ...]], order: str | None, cells: pd.Series
) -> dict[str, pd.Timestamp | None]:
    """Read dates such as 03/04/2024 in the order that fits the whole column."""
    readings = {
        name: {cell: _day(*(parts[i] for i in places)) for cell, parts in numbers.items()}
        for name, places in _ORDERS.items()
    }
    if order or not numbers:
        return readings[order or "day-first"]

    days = {name: [day for day in found.values() if day] for name, found in readings.items()}
    n_years = {name: len({day.year for day in found}) for name, found in days.items()}
    # 31/01/24 is also a day of 2031, but a column read so would span many more years.
    if n_years["year-first"] > max(n_years["day-first"], n_years["month-first"]) > 0:
        del days["year-first"]
    most = max(map(len, days.values()))
    rivals = [readings[name] for name in days if len(days[name]) == most]
    doubtful = cells[cells.isin([c for c in numbers if len({r[c] for r in rivals}) > 1])]
    if len(doubtful):
        raise InputError(
            f"The dates do not show which number is the day and which the month, as in "
            f"{excerpt(doubtful.iloc[0])}. Pass --dates day-first, month-first or year-first."
        )
    return rivals[0]


def _day(year: str, month: str, day: str | None) -> pd.Timestamp | None:
    # Two digits stand for 1969 to 2068, as in POSIX.
    full_year = int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100
    try:
        return _plausible(pd.Timestamp(full_year, int(month), int(day or 1)))
    except ValueError:
        return None


def _plausible(moment: pd.Timestamp) -> pd.Timestamp | None:
    is_plausible = _FIRST_YEAR < moment.year < _LAST_YEAR
    return pd.Timestamp(moment.year, moment.month, moment.day) if is_plausible else None


def _read_one(cell: str) -> pd.Timestamp | None:
    """Read a date that needs no others to tell its order."""
    if match := _YEAR_FIRST.fullmatch(cell):
        return _day(*match.groups())
    if match := _MONTH_AND_YEAR.fullmatch(cell):
        return _day(match[2], match[1], None)
    if _NUMBER.fullmatch(cell):
        digits = cell.partition(".")[0]
        if len(digits) == 5:  # Spreadsheets count days.
            return _plausible(pd.Timestamp("1899-12-30") + pd.Timedelta(days=int(digits)))
        return _day(digits[:4], digits[4:6], digits[6:]) if len(digits) in (6, 8) else None
    # Excel shows a month as "Mar-24", which pandas would take for a day of no year.
    cell = re.sub(r"^([A-Za-z]{3})-(\d\d)$", r"1 \1 \2", _PREAMBLE.sub("", cell))
    # Without a digit, pandas would read "today" and "now".
    if not re.search(r"\d", cell) or not re.search("[A-Za-z]", cell):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _plausible(pd.Timestamp(re.sub(r"^(Q\d)\W*(\d{4})$", r"\2\1", cell)))
    except (ValueError, OverflowError):
        return None
