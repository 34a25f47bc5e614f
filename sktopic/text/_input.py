"""Reads any collection of texts once, in batches of bounded size."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from sktopic._validation import decode_arrow

# Offsets within a block are 32-bit, and a text is never cut.
MAX_TEXT_LENGTH = 100_000_000
# In characters. A batch is what is held at once, and a block what one thread takes of it.
BATCH_SIZE = 2**24
_LARGEST_BLOCK, _SMALLEST_BLOCK = 2**19, 2**14
_ROWS_AT_ONCE = 2**13

# Strings and their lengths.
Block = tuple[list[str], np.ndarray]


class Texts(NamedTuple):
    """Checked strings with their lengths."""

    strings: list[str]
    lengths: np.ndarray
    # The characters, and one more for each text.
    size: int

    @property
    def is_small(self) -> bool:
        """Whether threads would cost more than they save."""
        return self.size < 2 * _SMALLEST_BLOCK

    def blocks(self, n_threads: int) -> list[Block]:
        """Cut the strings and lengths into blocks of about one size, as many for each thread."""
        if self.is_small:
            return [(self.strings, self.lengths)]
        n_rounds = -(-self.size // (_LARGEST_BLOCK * n_threads))
        n_blocks = min(n_rounds * n_threads, self.size // _SMALLEST_BLOCK)
        ends = np.cumsum(self.lengths + 1)
        cuts = np.searchsorted(ends, np.arange(n_blocks) * self.size // n_blocks)
        bounds = pairwise(sorted({*cuts.tolist(), len(ends)}))
        return [(self.strings[start:stop], self.lengths[start:stop]) for start, stop in bounds]


def batches(X: Iterable[str | None]) -> Iterator[Texts]:
    """Yield the texts of X. Where the cuts fall depends on nothing but the texts."""
    values, n_read, exhausted = _values(X), 0, False
    while not exhausted:
        strings: list[str] = []
        lengths: list[int] = []
        size = 0
        while size < BATCH_SIZE and not exhausted:
            # Texts may be tweets or books, so those read so far say how many more will fit.
            wanted = 16 + min(8 * len(strings), (BATCH_SIZE - size) * len(strings) // max(size, 1))
            piece = as_strings(list(islice(values, wanted)), n_read)
            piece_lengths = list(map(len, piece))
            strings += piece
            lengths += piece_lengths
            size += sum(piece_lengths) + len(piece)
            n_read += len(piece)
            exhausted = len(piece) < wanted
        if size > MAX_TEXT_LENGTH and (longest := max(lengths)) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"Text {n_read - len(lengths) + lengths.index(longest)} has {longest:,} "
                f"characters, and the limit is {MAX_TEXT_LENGTH:,}. Split it into documents."
            )
        if strings:
            yield Texts(strings, np.fromiter(lengths, np.int64, len(lengths)), size)


def as_list(X: Iterable[str | None]) -> list[str]:
    """Return all the texts of X at once."""
    return as_strings(list(_values(X)))


def as_strings(values: list[Any], first_row: int = 0) -> list[str]:
    """Turn missing values into empty texts, and refuse whatever else is no string."""
    if set(map(type, values)) <= {str}:
        return values
    return [_text(value, row) for row, value in enumerate(values, first_row)]


def _text(value: object, row: int) -> str:
    if isinstance(value, str):
        return value
    is_nan = isinstance(value, float | np.floating) and np.isnan(value)
    if value is None or is_nan or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    advice = "Decode it first." if isinstance(value, bytes) else "Pass one string for each text."
    raise ValueError(
        f"Text {row} is of type {type(value).__name__}, not a string: {value!r:.40}. {advice}"
    )


def _values(X: Any) -> Iterator[object]:
    if isinstance(X, list):
        return iter(X)
    if isinstance(X, str | bytes | bytearray):
        kind = "string" if isinstance(X, str) else "bytes object"
        raise ValueError(f"Expected an iterable of texts, but got a single {kind}. Pass [text].")
    if len(shape := getattr(X, "shape", [0])) != 1:
        raise ValueError(
            f"Expected one column of texts, but got a {type(X).__name__} of shape {shape}. Select "
            "the column; in a ColumnTransformer, give its name without a list around it."
        )
    if hasattr(X, "__array__") or hasattr(X, "to_pylist"):
        # A column makes Python strings far faster in bulk, but all at once they might not fit.
        rows = getattr(X, "iloc", X)
        return chain.from_iterable(
            np.asarray(decode_arrow(rows[start : start + _ROWS_AT_ONCE]), dtype=object).tolist()
            for start in range(0, len(X), _ROWS_AT_ONCE)
        )
    if isinstance(X, Mapping) or not isinstance(X, Iterable):
        raise ValueError(f"Expected an iterable of texts, but got {type(X).__name__}.")
    return iter(X)
