"""The LSTM that reads the sticks in order and corrects each one's logit."""

from collections.abc import Callable

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic._simd import LANES, broadcast, load, padded_zeros, store
from sktopic.neural._special import Vector, pad, sigmoid
from sktopic.neural._weights import Arrays, Weights

UNITS = 8
# A correction stays within ±1, and within less for a corpus smaller than this. A free one learns
# to starve the later topics, and leans on the spread of draws, which `transform` does not have.
_DOCUMENTS_FOR_FULL_CORRECTION = 2000
_READOUT_SPEED = 0.1

# A step's record is a run of vectors, each over 16 documents. It opens with what the gates read:
# the previous output, the stick, and 1 for the bias.
_STICK = UNITS
_N_INPUTS = UNITS + 2
_CELLS = _N_INPUTS
_GATES = _CELLS + UNITS
_RECORD = _GATES + 4 * UNITS


def initial_lstm(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Rows are the input, forget, candidate and output gates. The correction starts at zero."""
    gates = rng.uniform(-1, 1, (4 * UNITS, _N_INPUTS)) / np.sqrt(UNITS)
    gates[UNITS : 2 * UNITS, -1] += 1
    return {"lstm": gates, "lstm_readout": np.zeros((1, UNITS))}


def update_lstm(
    weights: Weights, by_gates: np.ndarray, by_readout: np.ndarray, corpus_size: int
) -> None:
    weights.ascend("lstm", by_gates)
    weights.ascend("lstm_readout", by_readout, speed=_READOUT_SPEED)
    limit = min(1, corpus_size / _DOCUMENTS_FOR_FULL_CORRECTION) / UNITS
    weights["lstm_readout"].clip(-limit, limit, out=weights["lstm_readout"])


def correct_sticks(
    weights: Arrays, logits: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]]:
    """Return logit s_k + wᵀh_k, and the pass back to the logits, the gates and w."""
    n_sticks, n_documents = logits.shape
    gates, readout = weights["lstm"].copy(), weights["lstm_readout"].flatten()
    corrected = pad(logits).copy()
    records = np.empty((corrected.shape[1] // LANES, n_sticks + 1, _RECORD * LANES), np.float32)
    _forward(corrected, gates, readout, records)

    def backward(by_corrected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        by_logits = pad(by_corrected).copy()
        by_weights = padded_zeros(gates.size + UNITS, LANES)
        _backward(by_logits, gates, readout, records, by_weights)
        sums = by_weights.sum(axis=1)
        return by_logits[:, :n_documents], sums[:-UNITS].reshape(gates.shape), sums[None, -UNITS:]

    return corrected[:, :n_documents], backward


@subroutine
def _tanh(x: Vector) -> Vector:
    return 2 * sigmoid(2 * x) - 1


@subroutine
def _get(vectors: np.ndarray, index: int) -> Vector:
    return load(vectors, index * LANES)


@subroutine
def _put(vectors: np.ndarray, index: int, x: Vector) -> None:
    store(vectors, index * LANES, x)


@kernel
def _forward(
    logits: np.ndarray, gates: np.ndarray, readout: np.ndarray, records: np.ndarray
) -> None:
    n_sticks, width = logits.shape
    for group in range(width // LANES):
        now = group * (n_sticks + 1) * _RECORD
        for j in range(_GATES):
            _put(records, now + j, broadcast(0))
        for k in range(n_sticks):
            at, after = k * width + group * LANES, now + _RECORD
            logit = load(logits, at)
            # A logit is unbounded. This is ½ for a stick that takes an even share of what is left.
            _put(records, now + _STICK, sigmoid(logit + np.log(np.float32(n_sticks - k))))
            _put(records, now + _STICK + 1, broadcast(1))
            for unit in range(UNITS):
                for row in (unit, UNITS + unit, 2 * UNITS + unit, 3 * UNITS + unit):
                    drive = broadcast(0)
                    for j in range(_N_INPUTS):
                        drive += gates[row, j] * _get(records, now + j)
                    _put(records, now + _GATES + row, drive)
            for row in range(4 * UNITS):
                drive = _get(records, now + _GATES + row)
                gate = _tanh(drive) if row // UNITS == 2 else sigmoid(drive)
                _put(records, now + _GATES + row, gate)
            for unit in range(UNITS):
                admit, keep, candidate, emit = _gates(records, now, unit)
                cell = keep * _get(records, now + _CELLS + unit) + admit * candidate
                output = emit * _tanh(cell)
                _put(records, after + _CELLS + unit, cell)
                _put(records, after + unit, output)
                logit += readout[unit] * output
            store(logits, at, logit)
            now = after


@subroutine
def _gates(records: np.ndarray, now: int, unit: int) -> tuple[Vector, Vector, Vector, Vector]:
    first = now + _GATES + unit
    return (
        _get(records, first),
        _get(records, first + UNITS),
        _get(records, first + 2 * UNITS),
        _get(records, first + 3 * UNITS),
    )


@kernel
def _backward(
    by_logits: np.ndarray,
    gates: np.ndarray,
    readout: np.ndarray,
    records: np.ndarray,
    by_weights: np.ndarray,
) -> None:
    """Propagate back through the sticks. `by_weights` has a vector of partial sums per weight."""
    n_sticks, width = by_logits.shape
    for group in range(width // LANES):
        # The gradient by the latest record, laid out like it.
        by = np.zeros(_RECORD * LANES, np.float32)
        for k in range(n_sticks - 1, -1, -1):
            at, now = k * width + group * LANES, (group * (n_sticks + 1) + k) * _RECORD
            after, by_logit = now + _RECORD, load(by_logits, at)
            for unit in range(UNITS):
                slot = gates.size + unit
                _put(
                    by_weights,
                    slot,
                    _get(by_weights, slot) + by_logit * _get(records, after + unit),
                )
                admit, keep, candidate, emit = _gates(records, now, unit)
                squashed = _tanh(_get(records, after + _CELLS + unit))
                by_output = _get(by, unit) + readout[unit] * by_logit
                by_cell = _get(by, _CELLS + unit) + by_output * emit * (1 - squashed * squashed)
                previous = _get(records, now + _CELLS + unit)
                _put(by, _CELLS + unit, by_cell * keep)
                _put(by, _GATES + unit, by_cell * candidate * admit * (1 - admit))
                _put(by, _GATES + UNITS + unit, by_cell * previous * keep * (1 - keep))
                _put(by, _GATES + 2 * UNITS + unit, by_cell * admit * (1 - candidate * candidate))
                _put(by, _GATES + 3 * UNITS + unit, by_output * squashed * emit * (1 - emit))
            for j in range(_N_INPUTS):
                seen, even, odd = _get(records, now + j), broadcast(0), broadcast(0)
                for row in range(4 * UNITS):
                    by_drive, slot = _get(by, _GATES + row), row * _N_INPUTS + j
                    _put(by_weights, slot, _get(by_weights, slot) + by_drive * seen)
                    # Two sums, taken in turn, halve the wait for each addition.
                    even, odd = odd, even + gates[row, j] * by_drive
                _put(by, j, even + odd)
            stick = _get(records, now + _STICK)
            store(by_logits, at, by_logit + _get(by, _STICK) * stick * (1 - stick))
