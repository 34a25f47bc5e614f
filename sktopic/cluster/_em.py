"""EM for a Gaussian mixture with a DPP prior: it maximises the log-likelihood plus Λ ln det R."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sktopic._threads import Threads
from sktopic.cluster._ascent import Point, ascend
from sktopic.cluster._base import LogPrior, Prior, blocks
from sktopic.cluster._covariances import Form
from sktopic.dpp._gaussian import covariance_log_dets

BLOCK_SIZE = 1024
# Added to each component's size, as in scikit-learn, so that an empty one divides by no zero.
_SMALLEST_SIZE = 10 * np.finfo(np.float64).eps
# Lower log-ratios would lead to slow subnormal numbers.
_SMALLEST_LOG = -300.0

# From a block of rows to their (K, n) responsibilities and their n log-likelihoods.
Posterior = Callable[[slice], tuple[np.ndarray, Any]]


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


class Fit(NamedTuple):
    mixture: Mixture
    history: list[float]
    converged: bool


def posterior(
    X: np.ndarray, form: Form, weights: np.ndarray, means: np.ndarray, whiteners: np.ndarray
) -> Posterior:
    """Return the E-step for blocks of the rows of X."""
    log_densities = form.log_densities(means, whiteners)
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights)[:, None] - X.shape[1] / 2 * np.log(2 * np.pi)

    def infer(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        logs = log_densities(X[rows])
        logs += log_weights
        largest = logs.max(axis=0)
        logs -= largest
        ratios = np.exp(np.maximum(logs, _SMALLEST_LOG, out=logs), out=logs)
        totals = ratios.sum(axis=0)
        ratios *= 1 / totals
        return ratios, largest + np.log(totals)

    return infer


@dataclass(frozen=True)
class EM:
    """The steps of EM on centred points.

    `floor` is added to each feature's variance, or `rounding` times a component's squared mean if
    that is more: far from the origin, a smaller variance would be lost to rounding.
    """

    X: np.ndarray
    form: Form
    floor: np.ndarray
    rounding: float
    prior: Prior
    threads: Threads

    def start(self, responsibilities: Callable[[slice], np.ndarray]) -> Mixture:
        """Return the mixture that fits the given responsibilities."""
        means = np.zeros((len(responsibilities(slice(1))), self.X.shape[1]))
        # The first pass finds the means, around which the second sums without loss of precision.
        for _ in range(2):
            mixture = self.estimate(lambda rows: (responsibilities(rows), 0.0), means)[0]
            means = mixture.means
        return mixture

    def separate(self, mixture: Mixture, random: np.random.RandomState) -> Mixture:
        """Nudge repeated means apart: where they coincide, the prior has no gradient."""
        repeated = np.ones(len(mixture.means), dtype=bool)
        repeated[np.unique(mixture.means, axis=0, return_index=True)[1]] = False
        covariances, means = mixture.covariances[repeated], mixture.means.copy()
        roots = np.linalg.cholesky(covariances) if covariances.ndim == 3 else np.sqrt(covariances)
        means[repeated] += self.form.apply(roots, random.normal(0, 0.1, means[repeated].shape))
        return mixture._replace(means=means)

    def run(
        self,
        mixture: Mixture,
        objective: float,
        max_iter: int,
        tol: float,
        report: Callable[[int, float], None],
    ) -> Fit:
        """Iterate until the objective per sample changes by less than `tol`."""
        history: list[float] = []
        log_prior, former = self.prior(mixture.means, mixture.covariances), mixture
        for iteration in range(1, max_iter + 1):
            whiteners = self.form.whiteners(mixture.covariances)
            infer = posterior(self.X, self.form, mixture.weights, mixture.means, whiteners)
            plain, log_likelihood = self.estimate(infer, mixture.means)
            before, objective = objective, (log_likelihood + log_prior.value) / len(self.X)
            # The floor on the variances makes the M-step inexact. Without a prior, go on past
            # the peak as scikit-learn does.
            if self.prior.strength and history and objective < before:
                return Fit(former, history, converged=True)
            history.append(objective)
            report(iteration, objective)
            former, (mixture, log_prior) = mixture, self._diversify(plain, mixture, log_prior)
            if abs(objective - before) < tol:
                return Fit(mixture, history, converged=True)
        return Fit(mixture, history, converged=False)

    def estimate(self, infer: Posterior, near: np.ndarray) -> tuple[Mixture, float]:
        """Return plain EM's update, whose means should lie `near`, and the log-likelihood."""
        form, anchors = self.form, self.form.anchors(near)

        def statistics(rows: slice) -> list[Any]:
            responsibilities, log_likelihoods = infer(rows)
            moments = form.moments(self.X[rows], responsibilities, anchors)
            return [np.sum(log_likelihoods), responsibilities.sum(axis=1), *moments]

        totals: list[Any] = [0.0, _SMALLEST_SIZE, 0.0, 0.0]
        parts = blocks(len(self.X), BLOCK_SIZE)
        # In waves, so that few blocks' statistics exist at once.
        for wave in blocks(len(parts), 8 * self.threads.size):
            for terms in self.threads.map(statistics, parts[wave]):
                for i, term in enumerate(terms):
                    totals[i] += term
        log_likelihood, sizes, sums, squares = totals
        if self.prior.strength:
            squares = form.thicken(squares)
        shifts = sums / sizes[:, None]
        scatter = (squares.T / sizes).T - form.outer(shifts)
        means = anchors + shifts
        floors = np.maximum(self.floor, self.rounding * means**2)
        covariances = form.tie(scatter + form.from_diagonal(floors))
        return Mixture(sizes / sizes.sum(), means, covariances), float(log_likelihood)

    def _diversify(
        self, plain: Mixture, present: Mixture, log_prior: LogPrior
    ) -> tuple[Mixture, LogPrior]:
        """The M-step: climb from the better of the `plain` update and the `present` mixture."""
        if not self.prior.strength:
            return plain, log_prior
        objective = ExpectedObjective(plain, len(self.X), self.form, self.prior)
        start = objective(_pack(present.means, present.covariances), log_prior)
        update = objective(_pack(plain.means, plain.covariances))
        gained = update.value - start.value
        point = ascend(objective, update if gained > 0 else start, max(gained, 0))
        return Mixture(plain.weights, *objective.unpack(point.position)), point.prior


@dataclass(frozen=True)
class ExpectedObjective:
    """The M-step's objective, with m and S the `plain` update's means and covariances:

    Λ ln det R - ½ Σ_k n_k [ln det Σ_k + tr Σ_k⁻¹ (S_k + (m_k - μ_k)(m_k - μ_k)ᵀ)]
    """

    plain: Mixture
    n_samples: int
    form: Form
    prior: Prior

    def __call__(self, position: np.ndarray, known: LogPrior | None = None) -> Point:
        form, sizes = self.form, self.plain.weights * self.n_samples
        means, covariances = self.unpack(position)
        log_dets, precisions = covariance_log_dets(covariances), form.invert(covariances)
        log_prior = known or self.prior(means, covariances)
        gaps = self.plain.means - means
        excess = self.plain.covariances + form.outer(gaps) - covariances
        traces = (precisions * excess).reshape(len(means), -1).sum(axis=1)
        value = log_prior.value - sizes @ (log_dets + traces) / 2

        pull = _pack(form.apply(precisions, gaps), self._between(precisions, excess) / 2)
        push = _pack(log_prior.by_means, form.tie(log_prior.by_covariances))

        def inverse_fisher(vector: np.ndarray) -> np.ndarray:
            by_means, by_covariances = self.unpack(vector)
            stretch = 2 * self._between(covariances, by_covariances)
            return _pack(form.apply(covariances, by_means), stretch)

        # Counting the prior's push as extra points keeps it from making a variance negative.
        mass = (sizes + 2 * np.sqrt(np.abs((push * inverse_fisher(push)).sum(axis=1))))[:, None]
        gradient = sizes[:, None] * pull + push
        return Point(position, value, gradient, lambda v: inverse_fisher(v) / mass, log_prior)

    def unpack(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, covariances = np.hsplit(position, [self.plain.means.shape[1]])
        return means, covariances.reshape(self.plain.covariances.shape)

    def _between(self, outside: np.ndarray, inside: np.ndarray) -> np.ndarray:
        return self.form.tie(self.form.multiply(self.form.multiply(outside, inside), outside))


def _pack(means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Put each component's parameters in one row."""
    return np.hstack([means, covariances.reshape(len(means), -1)])
