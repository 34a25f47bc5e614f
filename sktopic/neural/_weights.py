"""The weights during training, and the Adam steps that move them."""

from collections.abc import Mapping

import numpy as np

from sktopic._jit import kernel
from sktopic._simd import (
    LANES,
    absolute,
    broadcast,
    load,
    maximum,
    padded_zeros,
    sqrt,
    store,
    total,
    where_positive,
)
from sktopic.neural._special import pad

Arrays = Mapping[str, np.ndarray]

FIRST_LAYER = "encoder_0"

_MOMENTUM = 0.9
_SQUARES_MOMENTUM = 0.99
# Stands for Adam's epsilon, and keeps both moments clear of slow subnormal numbers.
_SMALLEST_GRADIENT = 1e-12


class Weights(dict[str, np.ndarray]):
    """Copies of named matrices, each a view of one with padded rows, with Adam's moments.

    A backward pass hands each gradient to `ascend` as soon as it has no more use for the weights
    concerned, while both are still in the cache.
    """

    def __init__(self, values: Arrays, moments: Arrays | None = None, step: int = 0) -> None:
        self.padded, self._moments, self._rows = {}, {}, {}
        for name, value in values.items():
            n_rows, n_columns = value.shape
            self.padded[name] = padded_zeros(n_rows, n_columns)
            self[name] = self.padded[name][:, :n_columns]
            self[name][:] = value
            if name == FIRST_LAYER:
                self._moments[name] = np.zeros((2, n_rows, 1), np.float32)
            else:
                self._moments[name] = padded_zeros(2 * n_rows, n_columns).reshape(2, n_rows, -1)
            if moments:
                self._moments[name][:, :, :n_columns] = moments[name]
            self._rows[name] = np.arange(n_rows)
        self.step = step
        self._rate = self._unbiased = self._scale = 0.0

    def copy_values(self) -> dict[str, np.ndarray]:
        return {name: value.copy() for name, value in self.items()}

    def copy_moments(self) -> dict[str, np.ndarray]:
        return {name: self._moments[name][:, :, : self[name].shape[1]].copy() for name in self}

    def largest(self) -> float:
        """Return the largest magnitude of any weight that Adam moves, or NaN if there is one."""
        moved = [value for name, value in self.padded.items() if name != "running_statistics"]
        return float(np.max([(value.max(), -value.min()) for value in moved]))

    def begin_step(self, learning_rate: float, gradient_scale: float) -> None:
        self.step += 1
        self._unbiased = (1 - _SQUARES_MOMENTUM**self.step) ** 0.5 / (1 - _MOMENTUM**self.step)
        self._rate, self._scale = learning_rate, gradient_scale

    def ascend(
        self,
        name: str,
        gradient: np.ndarray,
        rows: slice | np.ndarray = slice(None),
        speed: float = 1.0,
    ) -> None:
        """Move `rows` of a matrix up their gradient, at `speed` times the learning rate."""
        _adam(
            self.padded[name],
            self._moments[name],
            self._rows[name][rows] if isinstance(rows, slice) else rows,
            pad(gradient),
            self._scale,
            self._rate * self._unbiased * speed,
        )

    def ascend_words(
        self,
        words: np.ndarray,
        starts: np.ndarray,
        documents: np.ndarray,
        inputs: np.ndarray,
        by_outputs: np.ndarray,
    ) -> None:
        """Move rows of the first layer, whose gradient is a CSR matrix times `by_outputs`.

        This is RMSProp with one mean square a word. Adam's two moments for each weight would
        triple the memory traffic of the largest matrix.
        """
        _rms_prop(
            self.padded[FIRST_LAYER],
            self._moments[FIRST_LAYER],
            words,
            starts,
            documents,
            inputs,
            by_outputs,
            self._scale**2 / self[FIRST_LAYER].shape[1],
            self._rate * self._scale,
        )


@kernel
def _rms_prop(
    values: np.ndarray,
    moments: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    documents: np.ndarray,
    inputs: np.ndarray,
    by_outputs: np.ndarray,
    square_scale: float,
    rate: float,
) -> None:
    """A word's moments are running means of 1, which undoes their bias, and of its mean square."""
    width = values.shape[1]
    gradient = np.empty(width, np.float32)
    for position, word in enumerate(words):
        squares = broadcast(0)
        for i in range(0, width, LANES):
            sums = broadcast(0)
            for entry in range(np.uint32(starts[position]), np.uint32(starts[position + 1])):
                sums += inputs[entry] * load(by_outputs, documents[entry] * width + i)
            store(gradient, i, sums)
            squares += sums * sums
        square = max(square_scale * total(squares), _SMALLEST_GRADIENT**2)
        for which, value in enumerate((1.0, square)):
            moments[which, word, 0] += (1 - _SQUARES_MOMENTUM) * (value - moments[which, word, 0])
        step = rate * np.sqrt(moments[0, word, 0] / moments[1, word, 0])
        for i in range(0, width, LANES):
            at = word * width + i
            store(values, at, load(values, at) + step * load(gradient, i))


@kernel
def _adam(
    values: np.ndarray,
    moments: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    scale: float,
    rate: float,
) -> None:
    width, squares = values.shape[1], values.size
    for position, row in enumerate(rows):
        for i in range(0, width, LANES):
            at = row * width + i
            gradient = scale * load(gradients, position * width + i)
            size = maximum(absolute(gradient), _SMALLEST_GRADIENT)
            mean = _MOMENTUM * load(moments, at) + (1 - _MOMENTUM) * gradient
            mean = where_positive(absolute(mean) - _SMALLEST_GRADIENT**2, mean, 0)
            square = _SQUARES_MOMENTUM * load(moments, squares + at)
            square += (1 - _SQUARES_MOMENTUM) * size * size
            store(moments, at, mean)
            store(moments, squares + at, square)
            store(values, at, load(values, at) + rate * mean / sqrt(square))
