"""The M-step's optimiser: preconditioned L-BFGS that stops once little is left to gain.

SciPy's L-BFGS takes no preconditioner. With one, the first step is nearly the plain EM update, and
under a mild prior no second step is needed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sktopic.cluster._base import LogPrior

_MAX_STEPS = 20
_MAX_RETREATS = 12
# The next E-step changes the objective anyway, so the last share of the gain is not worth having.
_SHARE_LEFT = 0.02
_ROUNDING = 1e-15


class Point(NamedTuple):
    """The M-step's objective at one position."""

    position: np.ndarray
    value: float
    gradient: np.ndarray
    # Multiplies by an estimate of minus the inverse Hessian.
    precondition: Callable[[np.ndarray], np.ndarray]
    prior: LogPrior


def ascend(evaluate: Callable[[np.ndarray], Point], point: Point, gained: float = 0.0) -> Point:
    """Return a point no worse than `point`, at which the M-step had already `gained` so much.

    `evaluate` raises LinAlgError at a position that is not allowed.
    """
    memory: list[tuple[np.ndarray, np.ndarray]] = []
    enough = 0.0
    for _ in range(_MAX_STEPS):
        direction = _direction(point, memory)
        slope = float(np.vdot(direction, point.gradient))
        if slope / 2 <= max(enough, _ROUNDING * abs(point.value)):
            break
        better = _search_line(evaluate, point, direction, slope)
        if better is None:
            if not memory:
                break
            memory = []
            continue
        step, change = better.position - point.position, point.gradient - better.gradient
        # The objective is not concave: start afresh where it bends upwards.
        memory = [*memory[-5:], (step, change)] if np.vdot(step, change) > 0 else []
        gained += better.value - point.value
        point, enough = better, _SHARE_LEFT * gained
    return point


def _direction(point: Point, memory: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion over past steps and the changes of gradient that they caused."""
    vector, shares = point.gradient, []
    for step, change in reversed(memory):
        shares.append(np.vdot(step, vector) / np.vdot(step, change))
        vector = vector - shares[-1] * change
    vector = point.precondition(vector)
    for (step, change), share in zip(memory, reversed(shares), strict=True):
        vector += (share - np.vdot(change, vector) / np.vdot(step, change)) * step
    return vector


def _search_line(
    evaluate: Callable[[np.ndarray], Point], point: Point, direction: np.ndarray, slope: float
) -> Point | None:
    length = 1.0
    for _ in range(_MAX_RETREATS):
        try:
            trial = evaluate(point.position + length * direction)
        except np.linalg.LinAlgError:
            pass
        else:
            if trial.value - point.value > 1e-4 * length * slope:
                return trial
        length /= 3
    return None
