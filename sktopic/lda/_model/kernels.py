"""The E-step of the whole LDA family, on arrays (eq. 8, 15 and 27).

Every model gives word v of document d to topic k in the share φ_dvk ∝ β_kv e_dk, where the
document's *affinities* are e_dk = exp(ψ(γ_dk) + t_dk) and only the *tilt* t depends on the target.
φ is never stored. With p_dv = Σ_k β_kv e_dk, the expected counts of a document and of a word are

    γ_dk - α_k = e_dk Σ_v β_kv c_dv / p_dv        n_kv = β_kv Σ_d e_dk c_dv / p_dv

These are one formula with the roles of β and e swapped, so `_accumulate_counts` computes both,
along a row or a column of the counts. Each sum has one owner, and so the same order on any number
of threads.

Arrays over topics are padded with zeros to whole vectors; `table` is β with a row for each word.
"""

import math
from typing import Any

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic._simd import (
    LANES,
    absolute,
    broadcast,
    exp,
    fold,
    lane,
    largest,
    load,
    load_first,
    log,
    maximum,
    padded_empty,
    store,
    total,
    where_positive,
)

Array = np.ndarray
Offsets = tuple[int, int, int, int]

# Floors that keep every product β e a normal float32; subnormal numbers are very slow.
MIN_PROBABILITY = 1e-20
_MIN_LOG_AFFINITY = -30.0
# Documents take each stage of a pass together, so that their long chains of arithmetic overlap.
_GROUP = 8


def initialize_topic_counts(lengths: Array, n_topics: int) -> Array:
    """Return the start of inference: each document's tokens spread evenly over the topics."""
    topic_counts = padded_empty(len(lengths), n_topics)
    topic_counts[:, :n_topics] = (lengths / n_topics)[:, None]
    topic_counts[:, n_topics:] = 0
    return topic_counts


@subroutine
def _get_four_offsets(indices: Array, at: int, last: int, width: int) -> Offsets:
    """Locate the table's rows for four entries, repeating the `last` entry past the end."""
    return (
        indices[np.uintp(min(at, last))] * width,
        indices[np.uintp(min(at + 1, last))] * width,
        indices[np.uintp(min(at + 2, last))] * width,
        indices[np.uintp(min(at + 3, last))] * width,
    )


@subroutine
def _compute_four_products(table: Array, rows: Offsets, own: Array, at: int, width: int) -> Any:
    """Return four inner products, each spread over four lanes."""
    a = b = c = d = broadcast(0.0)
    for k in range(0, width, LANES):
        factors = load(own, at + k)
        a += factors * load(table, rows[0] + k)
        b += factors * load(table, rows[1] + k)
        c += factors * load(table, rows[2] + k)
        d += factors * load(table, rows[3] + k)
    return fold(fold(a, b), fold(c, d))


@subroutine
def _sum_four_rows(table: Array, rows: Offsets, k: int, ratios: Any, first_lane: int) -> Any:
    return (
        load(table, rows[0] + k) * lane(ratios, first_lane)
        + load(table, rows[1] + k) * lane(ratios, first_lane + 1)
        + load(table, rows[2] + k) * lane(ratios, first_lane + 2)
        + load(table, rows[3] + k) * lane(ratios, first_lane + 3)
    )


@subroutine
def _accumulate_counts_at_width(
    entries: tuple[Array, Array, int, int],
    table: Array,
    own: Array,
    out: Array,
    row: int,
    width: int,
    with_likelihood: bool,
) -> float:
    indices, counts, start, stop = entries
    at = row * width
    for k in range(0, width, LANES):
        store(out, at + k, broadcast(0.0))
    likelihood = broadcast(0.0)
    # Eight entries at a time share one reduction and one division.
    for j in range(start, stop, 8):
        first = _get_four_offsets(indices, j, stop - 1, width)
        second = _get_four_offsets(indices, j + 4, stop - 1, width)
        halves = fold(
            _compute_four_products(table, first, own, at, width),
            _compute_four_products(table, second, own, at, width),
        )
        normalisers = fold(halves, halves)
        tokens = load_first(counts, j, min(8, stop - j))
        ratios = tokens / normalisers
        if with_likelihood:
            likelihood += tokens * log(normalisers)
        for k in range(0, width, LANES):
            shares = _sum_four_rows(table, first, k, ratios, 0)
            shares += _sum_four_rows(table, second, k, ratios, 4)
            store(out, at + k, load(out, at + k) + shares * load(own, at + k))
    return total(likelihood)


@subroutine
def _accumulate_counts(
    matrix: tuple[Array, Array, Array],
    row: int,
    table: Array,
    own: Array,
    out: Array,
    with_likelihood: bool,
) -> float:
    """Set ``out[row]`` to Σ c φ over one row of a compressed matrix, and return Σ c ln p."""
    pointers, indices, counts = matrix
    entries = (indices, counts, np.intp(pointers[row]), np.intp(pointers[row + 1]))
    width = table.shape[1]
    # A width known when compiling keeps the rows in registers, which saves a quarter of the time.
    if width == LANES:
        return _accumulate_counts_at_width(
            entries, table, own, out, row, np.intp(LANES), with_likelihood
        )
    if width == 2 * LANES:
        return _accumulate_counts_at_width(
            entries, table, own, out, row, 2 * LANES, with_likelihood
        )
    if width == 4 * LANES:
        return _accumulate_counts_at_width(
            entries, table, own, out, row, 4 * LANES, with_likelihood
        )
    return _accumulate_counts_at_width(entries, table, own, out, row, width, with_likelihood)


@subroutine
def _digamma(x: Any) -> Any:
    """Step up by three, then use the asymptotic series."""
    inverse = 1 / (x + 3)
    square = inverse * inverse
    series = inverse / 2 + square * (1 / 12 - square * (1 / 120 - square * (1 / 252)))
    return log(x + 3) - series - 1 / x - (x + x + 3) / ((x + 1) * (x + 2))


@subroutine
def _log_gamma(x: Any) -> Any:
    """Step up by three, then use Stirling's series."""
    inverse = 1 / (x + 3)
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
    steps = (x * inverse) * ((x + 1) * inverse) * ((x + 2) * inverse)
    return (x - 0.5) * log(x + 3) - x + series - log(steps) + (math.log(2 * math.pi) / 2 - 3)


@subroutine
def _compute_log_affinities(
    topic_counts: Array, prior: Array, tilted: bool, out: Array, at: int
) -> None:
    for k in range(0, out.shape[1], LANES):
        logs = _digamma(load(topic_counts, at + k) + load(prior, k))
        if tilted:
            logs += load(out, at + k)
        store(out, at + k, where_positive(load(prior, k), logs, -np.inf))


@subroutine
def _exponentiate_affinities(prior: Array, logs: Array, at: int) -> None:
    """φ ignores the scale of a document's affinities, so the largest is made 1."""
    top = load(logs, at)
    for k in range(LANES, logs.shape[1], LANES):
        top = maximum(top, load(logs, at + k))
    shift = largest(top)
    for k in range(0, logs.shape[1], LANES):
        affinities = exp(maximum(load(logs, at + k) - shift, _MIN_LOG_AFFINITY))
        store(logs, at + k, where_positive(load(prior, k), affinities, 0.0))


@kernel
def infer_topic_counts(
    pointers: Array,
    words: Array,
    counts: Array,
    table: Array,
    prior: Array,
    topic_counts: Array,
    affinities: Array,
    tilted: bool,
    max_passes: int,
    tolerance: float,
) -> None:
    """Update each document's `topic_counts`, γ - α, until they change by less than `tolerance`.

    `affinities` receives the e of the last pass. If `tilted`, it holds the tilt on entry, which
    serves for one pass.
    """
    width, n_documents = table.shape[1], len(pointers) - 1
    before = np.empty(width, np.float32)
    active = np.empty(_GROUP, np.intp)
    for first in range(0, n_documents, _GROUP):
        n_active = min(_GROUP, n_documents - first)
        for i in range(n_active):
            active[i] = first + i
        for _ in range(max_passes):
            for i in range(n_active):
                _compute_log_affinities(topic_counts, prior, tilted, affinities, active[i] * width)
            for i in range(n_active):
                _exponentiate_affinities(prior, affinities, active[i] * width)
            n_updated, n_active = n_active, 0
            for i in range(n_updated):
                document = active[i]
                for k in range(0, width, LANES):
                    store(before, k, load(topic_counts, document * width + k))
                matrix = (pointers, words, counts)
                _accumulate_counts(matrix, document, table, affinities, topic_counts, False)
                change = broadcast(0.0)
                for k in range(0, width, LANES):
                    change += absolute(load(topic_counts, document * width + k) - load(before, k))
                active[n_active] = document
                n_active += total(change) >= tolerance
            if n_active == 0:
                break


@kernel
def count_words(
    pointers: Array, documents: Array, counts: Array, affinities: Array, table: Array, out: Array
) -> float:
    """Write each word's expected counts to `out`, and return Σ c ln p."""
    likelihood = 0.0
    for word in range(len(pointers) - 1):
        likelihood += _accumulate_counts(
            (pointers, documents, counts), word, affinities, table, out, True
        )
    return likelihood


@kernel
def compute_document_bound(
    topic_counts: Array,
    affinities: Array,
    prior: Array,
    weights: Array,
    masses: Array,
    sums: Array,
) -> float:
    """Return Σ_d w_d Σ_k (ln Γ(γ_dk) - (γ_dk - α_k) ln e_dk), the bound's terms in γ.

    Also adds the weighted topic counts to ``sums[0]``, and γ / `masses` to ``sums[1]``.
    """
    width = topic_counts.shape[1]
    bound = 0.0
    for document in range(len(weights)):
        terms = broadcast(0.0)
        for k in range(0, width, LANES):
            tokens = load(topic_counts, document * width + k)
            term = _log_gamma(tokens + load(prior, k))
            term -= tokens * log(load(affinities, document * width + k))
            terms += where_positive(load(prior, k), term, 0.0)
        weight = weights[document]
        bound += weight * total(terms)
        share = weight / masses[document]
        for k in range(sums.shape[1]):
            sums[0, k] += weight * topic_counts[document, k]
            sums[1, k] += share * (topic_counts[document, k] + prior[0, k])
    return bound
