"""How ratings and classes become numbers: a column of *signals* for each rating or class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, add_statistics
from sktopic.lda._data.documents import Documents

Array = np.ndarray

# Ratings are clipped to one range beyond their bulk, which leaves out this fraction at each end.
_TAIL_FRACTION = 0.005
# The distinct ratings that the histogram keeps at each end.
TAIL_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class Labels(ABC):
    """An encoding of labels, and the totals of those seen so far."""

    # For documents with words and for empty ones: each column's sums of 1, value and value².
    totals: Array | None = None

    FITTED: ClassVar[tuple[str, ...]] = ("totals",)

    @abstractmethod
    def encode_values(self, y: Array) -> Array:
        """Return a row of numbers for each label; NaN is missing."""

    @abstractmethod
    def get_loss_weights(self, y: Array) -> Array:
        """Return what each document's loss is multiplied by."""

    @abstractmethod
    def encode_for_loss(self, y: Array) -> Array:
        """Return the labels as a `Loss` takes them."""

    @property
    @abstractmethod
    def mean(self) -> Array:
        """Each column's mean, over the documents with words."""

    @property
    def deviation(self) -> Array:
        """Each column's unit."""
        return np.ones(len(self.mean))

    @property
    def imbalance(self) -> float:
        """How many times less the labels vary than balanced ones would."""
        return 1.0

    def update(self, corpus: Corpus) -> Self:
        """Return the encoding after it has also seen a corpus of `Documents`."""
        return replace(self, totals=add_statistics(self.totals, corpus.map_sum(_sum_values, self)))

    def get_state(self) -> dict[str, Array]:
        """Return the fitted fields, which `dataclasses.replace` restores."""
        return {name: getattr(self, name) for name in self.FITTED}

    def encode_signals(self, y: Array) -> Array:
        return (self.encode_values(y) - self.mean) / self.deviation

    @cached_property
    def sums(self) -> Array:
        """The totals of the documents with words, or else of the empty ones."""
        assert self.totals is not None
        return np.where(self.totals[0, 0] > 0, self.totals[0], self.totals[1])


def _sum_values(part: Documents, threads: Threads, labels: Labels) -> Array | None:
    if part.y is None:
        return None
    values = labels.encode_values(part.y)
    weights = part.weights * np.array([part.has_words, ~part.has_words])
    observed, values = ~np.isnan(values), np.nan_to_num(values)
    return np.stack([weights @ terms for terms in (observed, values, values**2)], axis=1)


@dataclass(frozen=True, kw_only=True)
class Ratings(Labels):
    """Real values, taken from an `origin` near them to keep their digits."""

    origin: Array | None = None
    # For each column, a row of ascending ratings and a row of their numbers of distinct texts.
    histograms: Array | None = None
    # -1 for a column that runs against the first, as a waiting time runs against stars.
    signs: Array | float = 1.0

    FITTED = ("totals", "origin", "histograms")

    def update(self, corpus: Corpus) -> Self:
        parts = corpus.map_sum(_count_ratings)
        if self.histograms is not None:
            if len(parts[0]) != len(self.histograms):
                raise ValueError(
                    f"y has {len(parts[0])} columns, but the model has {len(self.histograms)}."
                )
            parts = [*parts, self.histograms]
        histograms = np.array([_build_histogram(*column) for column in np.dstack(parts)])
        if not (is_rated := histograms[:, 1].any(axis=1)).all():
            raise ValueError(f"Column {is_rated.argmin()} of y has no rating.")
        updated = replace(self, histograms=histograms)
        origin = updated.bulk.mean(axis=0) if self.origin is None else self.origin
        return Labels.update(replace(updated, origin=origin), corpus)

    def encode_values(self, y: Array) -> Array:
        low, high = self.bulk
        reach = np.where(high > low, high - low, np.inf)
        return np.clip(y.reshape(len(y), -1), low - reach, high + reach) - self.origin

    def get_loss_weights(self, y: Array) -> Array:
        return 1.0 - np.isnan(y.reshape(len(y), -1)).all(axis=1)

    def encode_for_loss(self, y: Array) -> Array:
        """Several ratings shape the topics through their mean."""
        signals = self.encode_signals(y) * self.signs
        means = np.nansum(signals, axis=1) / np.maximum((~np.isnan(signals)).sum(axis=1), 1)
        # Only a document of next to no weight can lie further out, where float32 would overflow.
        return means.clip(-1e6, 1e6).astype(np.float32)

    @cached_property
    def bulk(self) -> Array:
        """The range of each column over all calls, without outliers such as a code 99."""
        assert self.histograms is not None
        ends = []
        for ratings, ranks in zip(
            self.histograms[:, 0], self.histograms[:, 1].cumsum(1), strict=True
        ):
            n_outliers = min(np.ceil(_TAIL_FRACTION * ranks[-1]), ranks[-1] // 20)
            low, high = ratings[ranks.searchsorted([n_outliers + 1, ranks[-1] - n_outliers])]
            ends.append((low, high) if high > low else (ratings[0], ratings[-1]))
        return np.transpose(ends)

    @cached_property
    def mean(self) -> Array:
        return self.sums[1] / self.sums[0]

    @cached_property
    def deviation(self) -> Array:
        """The standard deviation, or 1 if it is no more than rounding."""
        squares = self.sums[2] / self.sums[0]
        variances = squares - self.mean**2
        return np.sqrt(np.where(variances > 1e-12 * squares, variances, 1.0))


def _count_ratings(part: Documents, threads: Threads) -> list[Array] | None:
    """Return each column's histogram. Copies of a text count once, as a weighted text does."""
    if part.y is None or part.hashes is None:
        return None
    columns = (np.unique(y + 1j * part.hashes).real for y in part.y.reshape(len(part), -1).T)
    return [np.array([_build_histogram(ratings, ~np.isnan(ratings)) for ratings in columns])]


def _build_histogram(ratings: Array, counts: Array) -> Array:
    """Return ``2 * TAIL_SIZE`` bins. Ratings between the tails join the nearer tail's last bin."""
    if not counts.any():
        return np.zeros((2, 2 * TAIL_SIZE))
    distinct, bins = np.unique(ratings[counts > 0], return_inverse=True)
    upper_bins = np.maximum(bins - len(distinct) + 2 * TAIL_SIZE, TAIL_SIZE)
    bins = np.where(2 * bins < len(distinct), np.minimum(bins, TAIL_SIZE - 1), upper_bins)
    values = distinct.take(
        np.r_[:TAIL_SIZE, -TAIL_SIZE + len(distinct) : len(distinct)], mode="clip"
    )
    return np.array([values, np.bincount(bins, counts[counts > 0], 2 * TAIL_SIZE)])


@dataclass(frozen=True, kw_only=True)
class Classes(Labels):
    """Labels, with a column of indicators for each of the sorted `classes`."""

    classes: Array
    class_weight: dict[object, float] | str | None = None

    def encode_values(self, y: Array) -> Array:
        unknown = np.setdiff1d(y, self.classes)
        if len(unknown):
            raise ValueError(f"y has labels that are not in classes: {unknown.tolist()}.")
        return np.eye(len(self.classes))[self.encode_for_loss(y)]

    def get_loss_weights(self, y: Array) -> Array:
        return self.weights[self.encode_for_loss(y)]

    def encode_for_loss(self, y: Array) -> Array:
        return np.searchsorted(self.classes, y)

    @cached_property
    def weights(self) -> Array:
        assert self.totals is not None
        seen = self.totals[:, 1].sum(axis=0)
        if self.class_weight == "balanced":
            return seen.sum() / (seen > 0).sum() / np.where(seen, seen, np.inf)
        given = self.class_weight if isinstance(self.class_weight, dict) else {}
        classes = self.classes.tolist()
        if given.keys() - set(classes) and set(classes) - given.keys():
            raise ValueError(f"class_weight has the keys {list(given)}, but y has {classes}.")
        weights = np.array([given.get(label, 1.0) for label in classes], np.float64)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise ValueError("class_weight must be finite, non-negative and not all zero.")
        return weights

    @cached_property
    def mean(self) -> Array:
        mass = self.sums[1] * self.weights
        return mass / (mass.sum() or 1.0)

    @property
    def imbalance(self) -> float:
        shares = self.sums[1][self.sums[1] > 0] / self.sums[1].sum()
        return float(np.clip((1 - 1 / len(shares)) / (1 - shares @ shares + 1e-9), 1, 50))
