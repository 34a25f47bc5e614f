"""What the two estimators share: the prior's parameters, threads, and the limits of their data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sktopic._base import Estimator, TopicModel
from sktopic._blas import single_threaded_blas
from sktopic._sklearn import Interval, StrOptions, openmp_threads
from sktopic._threads import Threads
from sktopic.dpp._gaussian import log_det_and_gradients
from sktopic.dpp._logdet import RIDGE

_ROWS_FOR_MEDIAN = 1000
# In typical distances from the origin. Farther rows take no part in measuring the data's spread.
_EXTREME = 100


class LogPrior(NamedTuple):
    """``Λ ln det R`` and its derivatives."""

    value: float
    by_means: Any
    by_covariances: Any


@dataclass(frozen=True)
class Prior:
    """The DPP prior of strength Λ over Gaussian components."""

    strength: float
    kernel_power: float

    def __call__(self, means: np.ndarray, covariances: Any) -> LogPrior:
        if not self.strength:
            return LogPrior(0.0, 0.0, 0.0)
        terms = log_det_and_gradients(means, covariances, self.kernel_power, RIDGE)
        return LogPrior(*(self.strength * term for term in terms))


class DiverseClustering(Estimator):
    """An estimator with a DPP prior over its components."""

    diversity: float
    diversity_scale: str
    kernel_power: float
    n_jobs: int | None

    _parameter_constraints: dict[str, list[Any]] = {
        "diversity": [Interval(Real, 0, 1e30, closed="both")],
        "diversity_scale": [StrOptions({"relative", "absolute"})],
        "kernel_power": [Interval(Real, 0, None, closed="neither")],
        "n_jobs": TopicModel._parameter_constraints["n_jobs"],
    }

    def _make_prior(self, samples_per_component: float) -> Prior:
        scale = samples_per_component if self.diversity_scale == "relative" else 1
        return Prior(float(self.diversity * scale), float(self.kernel_power))

    @contextmanager
    def _threads(self) -> Iterator[Threads]:
        n_jobs = openmp_threads() if self.n_jobs is None else self.n_jobs
        with single_threaded_blas(), Threads(n_jobs) as threads:
            yield threads


def blocks(n_rows: int, size: int) -> list[slice]:
    """Cut rows into blocks. These never depend on the threads, so neither do results."""
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def middle(points: np.ndarray) -> np.ndarray:
    """Return an origin among most of the points. One extreme row would drag the mean away."""
    sample = np.sort(points[:: 1 + len(points) // _ROWS_FOR_MEDIAN], axis=0)
    return sample[(len(sample) - 1) // 2]


def typical(lengths: np.ndarray) -> float:
    """Return about the median of the lengths that are not zero."""
    return float(middle(lengths[lengths > 0])) if lengths.any() else 0.0


def is_extreme(squared_lengths: np.ndarray) -> np.ndarray:
    """Mark the rows, such as codes for missing values, that lie far beyond the typical one."""
    return squared_lengths > _EXTREME**2 * typical(squared_lengths)


def check_magnitude(values: np.ndarray, fitting: bool) -> None:
    """Refuse data whose squares, summed or inverted, would leave the range of its precision."""
    largest = max(-values.min(initial=0), values.max(initial=0))
    limit = float(np.finfo(values.dtype).max) ** 0.4
    if largest > limit or (fitting and 0 < largest < 1 / limit):
        raise ValueError(
            f"The largest magnitude in X is {largest:.3g}, but squared distances in "
            f"{values.dtype} need it to be between {1 / limit:.0e} and {limit:.0e}. Rescale X."
        )
