"""Reads the columns that go with the documents: groups and controls."""

from collections.abc import Mapping
from datetime import date
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from sktopic._validation import check_memory


class Categories(NamedTuple):
    """Distinct labels in order, and each document's index among them; -1 if it has none."""

    labels: np.ndarray
    codes: np.ndarray

    def split_rows(self) -> list[np.ndarray]:
        """Return the documents of each label."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.searchsorted(self.codes[order], range(len(self.labels))))[1:]


class Controls(NamedTuple):
    """Standardised numbers, and the codes of the largest category, which needs no columns."""

    numbers: np.ndarray
    levels: np.ndarray

    def take_rows(self, rows: Any) -> "Controls":
        return Controls(self.numbers[rows], self.levels[rows])


def to_array(values: Any) -> np.ndarray:
    """Convert a column or a table of any library by position, with times in their own zone."""
    native = _wrap_native(values)
    if isinstance(native, nw.DataFrame):
        return np.array([to_array(column) for column in native.iter_columns()], dtype=object).T
    if not isinstance(native, nw.Series):
        # NumPy would turn the NaN in a list of strings into the word "nan".
        return np.asarray(values, dtype=None if hasattr(values, "shape") else object)
    if native.dtype == nw.Datetime:
        return native.dt.replace_time_zone(None).to_numpy()
    is_plain = native.dtype.is_numeric() or native.dtype == nw.Boolean
    if native.dtype in (nw.Duration, nw.Date) or (is_plain and not native.null_count()):
        return native.to_numpy()
    return np.fromiter(native.to_list(), dtype=object, count=len(native))


def _wrap_native(values: Any) -> Any:
    if hasattr(values, "to_pylist") and hasattr(values, "buffers"):
        # narwhals takes only chunked Arrow arrays.
        values = nw.dependencies.get_pyarrow().chunked_array([values])
    return nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)


def list_column_names(table: Any) -> list[Any] | None:
    native = _wrap_native(table)
    return native.columns if isinstance(native, nw.DataFrame) else None


def read_column(values: Any, row_count: int, name: str) -> np.ndarray:
    """Return one value for each document, by position."""
    if isinstance(values, str):
        raise TypeError(f"{name} takes a value for each document, not the name of a column.")
    array = to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (row_count,):
        raise ValueError(
            f"{name} must be one column with a value for each of the {row_count:,} documents, "
            f"but has the shape {array.shape}."
        )
    return array


def is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values != values
    # NaN and NaT differ from themselves, and pandas' NA answers with neither True nor False.
    missing = [v is None or not ((same := v == v) is True or same is np.True_) for v in values.flat]
    return np.array(missing, dtype=bool).reshape(values.shape)


def infer_dtype(values: np.ndarray) -> np.ndarray:
    """Give objects the numeric type that they share, if they do."""
    if values.dtype != object:
        return values
    items = values.tolist()
    if all(issubclass(kind, Real | np.bool_) for kind in set(map(type, items))):
        return np.array(items)
    return values


def encode_categories(values: np.ndarray, name: str) -> Categories:
    known = ~is_missing(values)
    if not known.any():
        raise ValueError(f"{name} has only missing values.")
    present, codes = infer_dtype(values[known]), np.full(len(values), -1)
    if present.dtype != object:
        labels, codes[known] = np.unique(present, return_inverse=True)
        return Categories(labels, codes)
    # Sorting only the distinct objects is many times faster.
    distinct = set(items := present.tolist())
    if len(set(map(type, distinct))) > 1 or not isinstance(items[0], date):
        distinct = set(items := list(map(str, items)))
    indices = {label: index for index, label in enumerate(sorted(distinct))}
    codes[known] = [indices[item] for item in items]
    return Categories(np.array(list(indices)), codes)


def read_groups(by: Any, row_count: int) -> Categories:
    """Return the groups, or a single one if `by` is None."""
    if by is None:
        return Categories(np.zeros(1), np.zeros(row_count, dtype=np.intp))
    return encode_categories(read_column(by, row_count, "by"), "by")


def read_controls(controls: Any, row_count: int) -> Controls:
    """Encode numbers and categories. Being missing is a category of its own."""
    numbers: list[np.ndarray] = []
    factors = [np.zeros(row_count, dtype=np.intp)]
    for name, given in _list_controls(controls):
        values = read_column(given, row_count, name)
        missing = is_missing(values)
        present = infer_dtype(values[~missing])
        if missing.all():
            raise ValueError(f"{name} has only missing values.")
        dtype_name = str(getattr(_wrap_native(given), "dtype", "")).lower()
        is_temporal = isinstance(present[0], date)
        if (is_temporal or present.dtype.kind in "fiubmM") and not dtype_name.startswith("categor"):
            present = (present.astype("M8[s]") if is_temporal else present).astype(np.float64)
            if np.isinf(present).any():
                raise ValueError(f"{name} contains infinity.")
            standard = np.zeros(row_count)
            if np.ptp(present):
                standard[~missing] = (present - present.mean()) / present.std()
            numbers += [standard, missing] if missing.any() else [standard]
            continue
        labels, codes = encode_categories(values, name)
        if len(labels) > row_count / 2:
            raise ValueError(
                f"{name} has {len(labels):,} different values in {row_count:,} documents, too "
                "many for categories. If they are numbers or dates, convert them from text."
            )
        factors.append(codes + 1 if missing.any() else codes)
    *others, largest = sorted(factors, key=np.max)
    column_count = len(numbers) + sum(int(codes.max()) for codes in others)
    check_memory(32.0 * column_count * (row_count + column_count), f"{column_count:,} controls")
    numbers += [codes == level for codes in others for level in range(1, codes.max() + 1)]
    return Controls(np.array(numbers, dtype=np.float64).reshape(-1, row_count).T, largest)


def _list_controls(table: Any) -> list[tuple[str, Any]]:
    if table is None:
        return []
    if isinstance(native := _wrap_native(table), nw.DataFrame):
        table = {column.name: column for column in native.iter_columns()}
    if isinstance(table, Mapping):
        return [(f"The control {key!r}", values) for key, values in table.items()]
    if isinstance(table, str) or (array := to_array(table)).ndim != 2:
        return [("controls", table)]
    return [(f"Column {index} of controls", values) for index, values in enumerate(array.T)]
