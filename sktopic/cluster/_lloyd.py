"""Lloyd's algorithm with a DPP prior.

It maximises the log-likelihood of the points under Gaussians of variance σ² around their nearest
centres, plus the prior:

    -inertia / 2σ² - (N d / 2) ln 2πσ² + Λ ln det R,    R_ij = exp(-ρ |μ_i - μ_j|² / 4σ²).

Unless σ² is fixed, it is lowered to inertia / N d whenever that is smaller. This maximises the
likelihood and, by Oppenheim's inequality, cannot lower det R, so the objective never falls.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sktopic.cluster._ascent import Point, ascend
from sktopic.cluster._base import LogPrior, Prior
from sktopic.cluster._partition import Partition


class Clustering(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    variance: float
    history: list[float]
    converged: bool


def lloyd(
    partition: Partition,
    centers: np.ndarray,
    prior: Prior,
    variance_range: tuple[float, float],
    max_iter: int,
    tolerance: float,
    report: Callable[[int, float], None],
) -> Clustering:
    """Iterate until the squares of the centres' moves sum to at most `tolerance`."""
    n_values = partition.total_weight * centers.shape[1]
    smallest_variance, variance = variance_range
    history: list[float] = []
    converged = False
    for iteration in range(max_iter + 1):
        partition.assign(centers)
        variance = max(smallest_variance, min(variance, partition.inertia / n_values))
        log_prior = prior(centers, variance)
        if iteration:
            misfit = partition.inertia / variance + n_values * np.log(2 * np.pi * variance)
            history.append((log_prior.value - misfit / 2) / partition.total_weight)
            report(iteration, history[-1])
        if converged or iteration == max_iter:
            break
        former, centers = centers, _update(partition, centers, variance, prior, log_prior)
        converged = bool(((centers - former) ** 2).sum() <= tolerance)
    return Clustering(centers, partition.labels, partition.inertia, variance, history, converged)


def _update(
    partition: Partition, centers: np.ndarray, variance: float, prior: Prior, log_prior: LogPrior
) -> np.ndarray:
    """Return centres with a higher objective for the present assignment."""
    sizes, sums = partition.sizes, partition.sums
    if not sizes.all():
        *refilled, saved = partition.refill(centers)
        refilled_prior = prior(refilled[0], variance)
        # A strong prior may have no room for another cluster.
        if saved / (2 * variance) + refilled_prior.value >= log_prior.value:
            (centers, sizes, sums), log_prior = refilled, refilled_prior
    sizes = sizes[:, None]
    means = np.divide(sums, sizes, out=centers.copy(), where=sizes > 0)
    if not prior.strength:
        return means

    # Nothing holds an empty cluster's centre, and its steps would be out of all proportion.
    mass = np.where(sizes > 0, sizes, sizes.mean() / 100)

    def evaluate(position: np.ndarray, known: LogPrior | None = None) -> Point:
        log_prior = known or prior(position, variance)
        pull = sizes / variance * (means - position)
        value = log_prior.value - np.vdot(pull, means - position) / 2
        # Counting the prior's push as extra points keeps it from moving a centre more than σ.
        push = np.linalg.norm(log_prior.by_means * np.sqrt(variance), axis=1, keepdims=True)
        step = variance / (mass + push)
        return Point(position, value, pull + log_prior.by_means, lambda v: step * v, log_prior)

    return ascend(evaluate, evaluate(centers, log_prior)).position
