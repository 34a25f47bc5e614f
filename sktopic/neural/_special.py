"""Special functions on vectors of 16 float32 values, and the padding that vectors need."""

import math
from typing import Any

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic._simd import (
    LANES,
    absolute,
    broadcast,
    exp,
    load,
    log,
    maximum,
    minimum,
    padded,
    store,
    where_positive,
)

Vector = Any

# exp(-30) is negligible beside 1, yet the product of two such values is not a slow subnormal.
LOG_TINY = -30.0
# The recurrences move an argument this far up, where the asymptotic series are accurate.
_SHIFT = 4
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


def pad(values: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """Return a matrix as contiguous float32 whose rows are whole vectors."""
    n_rows, n_columns = values.shape
    if n_columns % LANES == 0:
        return np.ascontiguousarray(values, np.float32)
    result = np.empty((n_rows, padded(n_columns)), np.float32)
    result[:, :n_columns] = values
    result[:, n_columns:] = fill
    return result


@subroutine
def log1p(x: Vector) -> Vector:
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded


@subroutine
def log1mexp(x: Vector) -> Vector:
    """ln(1 - exp(-x)) for x > 0."""
    series = x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120 - x * (1 / 720))))))
    tail = exp(0 - x)
    rounded = where_positive(x - 0.25, 1 - tail, series)
    return log(rounded) + where_positive(x - 1, (1 - rounded) - tail, 0)


@subroutine
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(minimum(0 - x, -LOG_TINY)))


@subroutine
def log_sigmoids(x: Vector) -> tuple[Vector, Vector]:
    """The logarithms of sigmoid(x) and of sigmoid(-x)."""
    excess = log1p(exp(maximum(0 - absolute(x), LOG_TINY)))
    return minimum(x, 0) - excess, minimum(0 - x, 0) - excess


@subroutine
def digamma_step(x: Vector, step: Vector) -> Vector:
    """ψ(x + step) - ψ(x), accurate also where the two nearly cancel."""
    result = broadcast(0)
    for _ in range(_SHIFT):
        result += step / (x * (x + step))
        x += 1
    p, q = 1 / x, 1 / (x + step)
    squares = p * p + q * q
    series = 1 / 12 - squares * (1 / 120) + (squares * squares - p * p * q * q) * (1 / 252)
    return result + log1p(step * p) + step * p * q * (1 / 2 + (p + q) * series)


@subroutine
def log_gamma(x: Vector) -> tuple[Vector, Vector, Vector]:
    """ln Γ(x), its derivative ψ, and ψ'."""
    product, first, second = broadcast(1), broadcast(0), broadcast(0)
    for _ in range(_SHIFT):
        r = 1 / x
        product *= x
        first -= r
        second += r * r
        x += 1
    r, log_x = 1 / x, log(x)
    s = r * r
    stirling = (x - 0.5) * log_x - x + _HALF_LOG_TWO_PI
    stirling += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260)))
    first += log_x - 0.5 * r - s * (1 / 12 - s * (1 / 120 - s * (1 / 252)))
    second += r + 0.5 * s + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42)))
    return stirling - log(product), first, second


@subroutine
def softplus(x: Vector) -> tuple[Vector, Vector]:
    """ln(1 + exp(x)) and its derivative."""
    tail = exp(maximum(0 - absolute(x), LOG_TINY))
    return maximum(x, 0) + log1p(tail), where_positive(x, 1, tail) / (1 + tail)


@kernel
def column_maxima(values: np.ndarray) -> np.ndarray:
    """Return the largest value in each column of a padded matrix."""
    n_rows, width = values.shape
    peaks = values[0].copy()
    for row in range(1, n_rows):
        for i in range(0, width, LANES):
            store(peaks, i, maximum(load(peaks, i), load(values, row * width + i)))
    return peaks


@kernel
def exponentiate(values: np.ndarray, peaks: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write exp(values - peaks) to `out`, and return the sums of its columns."""
    n_rows, width = values.shape
    sums = np.zeros(width, np.float32)
    for row in range(n_rows):
        for i in range(0, width, LANES):
            power = exp(maximum(load(values, row * width + i) - load(peaks, i), LOG_TINY))
            store(out, row * width + i, power)
            store(sums, i, load(sums, i) + power)
    return sums
