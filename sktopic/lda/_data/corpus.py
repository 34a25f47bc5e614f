"""A corpus is a list of parts and two operations, so that one fit can run here or on Dask."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from sktopic._threads import Threads

Result = TypeVar("Result")


class Corpus(Protocol):
    """Both operations call ``function(part, threads, *arguments)`` on every part."""

    def map(self, function: Callable[..., object], *arguments: object) -> Self:
        """Return the corpus of the results that are not None."""

    def map_sum(self, function: Callable[..., Result | None], *arguments: object) -> Result:
        """Return the sum of the results, by `add_statistics`; None counts as zero."""


@dataclass
class LocalCorpus:
    """Parts in this process, taken one after another, with threads inside each."""

    parts: Sequence[Any]
    threads: Threads

    def map(self, function: Callable[..., object], *arguments: object) -> Self:
        parts = [function(part, self.threads, *arguments) for part in self.parts]
        return type(self)([part for part in parts if part is not None], self.threads)

    def map_sum(self, function: Callable[..., Result | None], *arguments: object) -> Result:
        results: Any = (function(part, self.threads, *arguments) for part in self.parts)
        if len(self.parts) == 1:
            return next(results)
        # A result may lie in scratch memory, which the next part overwrites; the sum copies it.
        return reduce(partial(add_statistics, in_place=True), results, None)


def add_statistics(first: Any, second: Any, in_place: bool = False) -> Any:
    """Add numbers and arrays, join lists, and add named tuples and dicts of these. None is zero.

    With `in_place`, the sum may reuse the tables of `first`, and shares nothing with `second`.
    """
    if first is None or second is None:
        return first if second is None else deepcopy(second) if in_place else second
    if isinstance(first, tuple):
        return type(first)(*map(partial(add_statistics, in_place=in_place), first, second))
    if isinstance(first, dict):
        return {
            key: add_statistics(first.get(key), second.get(key), in_place) for key in first | second
        }
    if in_place and isinstance(first, np.ndarray) and first.dtype == np.float32:
        return np.add(first, second, out=first)
    return first + second


def blend_statistics(
    first: dict[str, Any], first_factor: float, second: dict[str, Any], second_factor: float
) -> dict[str, Any]:
    """Return the weighted sum of two dicts of statistics. A missing entry is zero."""
    return {
        name: first.get(name, 0) * first_factor + second.get(name, 0) * second_factor
        for name in first | second
    }
