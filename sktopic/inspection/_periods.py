"""Reads the documents' dates and cuts them into calendar periods."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np

from sktopic.inspection._columns import encode_categories, read_column

PERIODS = ("day", "week", "month", "quarter", "year")
# With no period given, the shortest is taken that cuts the span into at most this many.
_MAX_PERIOD_COUNT = 30
# NumPy counts days from a Thursday.
_DAYS_SINCE_MONDAY = 3


class Periods(NamedTuple):
    """The periods that have documents, and each document's index among them; -1 if it has none.

    `starts` are datetime64 of the `unit`'s precision, or with a `unit` of None the user's numbers.
    """

    starts: np.ndarray
    codes: np.ndarray
    unit: str | None = None

    @property
    def labels(self) -> np.ndarray:
        """The periods as the public tables name them."""
        if self.unit is None:
            return self.starts
        labels = np.datetime_as_string(self.starts)
        if self.unit == "quarter":
            return np.array([f"{month[:-3]}-Q{int(month[-2:]) // 3 + 1}" for month in labels])
        return labels


def read_periods(time: Any, period: str | None, row_count: int) -> Periods:
    """Return the periods of `time`, or a single one if that is None."""
    if time is None:
        if period is not None:
            raise ValueError("period needs time=, the date of each document.")
        return Periods(np.zeros(1, dtype=np.intp), np.zeros(row_count, dtype=np.intp))
    values = read_column(time, row_count, "time")
    if values.dtype.kind == "M":
        values = values.astype("datetime64[D]")
    times, codes = encode_categories(values, "time")
    if times.dtype.kind in "fiu":
        if (times != times.round()).any() or np.abs(times).max() > date.max.year:
            raise ValueError(
                "Numbers in time must number the periods, as years do. Convert timestamps to dates."
            )
        if period not in (None, "year"):
            raise ValueError(f"period={period!r} needs dates, but time holds numbers.")
        return Periods(times.astype(np.int64), codes)

    days = times if times.dtype.kind == "M" else np.array([_parse_day(str(t)) for t in times])
    if np.isnat(days).all():
        raise ValueError("time has only missing values.")
    codes = np.where(np.isnat(days)[codes], -1, codes)
    days = np.where(np.isnat(days), np.nanmin(days), days).astype("datetime64[D]")
    if period is None:
        counts = {unit: len(np.unique(_truncate_days(days, unit))) for unit in PERIODS}
        period = next((unit for unit in PERIODS if counts[unit] <= _MAX_PERIOD_COUNT), "year")
    starts, indices = np.unique(_truncate_days(days, period), return_inverse=True)
    return Periods(starts, np.where(codes < 0, -1, indices[codes]), period)


def _parse_day(text: str) -> np.datetime64:
    day = text.strip().replace("T", " ").partition(" ")[0]
    try:
        # NumPy would read 20240131 as a year.
        if not day or (day[:4].isdigit() and day[4:5] in ("", "-")):
            return np.datetime64(day, "D")
    except ValueError:
        pass
    raise ValueError(
        f"time holds {text[:40]!r}, which is not a date such as 2024-01-31. Convert the column "
        "first, for example with pandas.to_datetime."
    )


def _truncate_days(days: np.ndarray, unit: str) -> np.ndarray:
    if unit == "week":
        return days - (days.astype(np.int64) + _DAYS_SINCE_MONDAY) % 7
    starts = days.astype({"day": "datetime64[D]", "year": "datetime64[Y]"}.get(unit, "M8[M]"))
    return starts - starts.astype(np.int64) % 3 if unit == "quarter" else starts
