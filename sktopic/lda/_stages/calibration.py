"""Calibration of the head's scores, on documents that their model was fitted without."""

import numpy as np
from scipy.optimize import minimize

from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Classes, Labels
from sktopic.lda._model.classification_loss import compute_cross_entropy
from sktopic.lda._stages.vocabulary import CorpusSize

Array = np.ndarray

# The gap between two classes' scores beyond which their log-odds grow only like its logarithm.
_WIDE_GAP = 3.0
# Without evidence predicted ratings stand as they are, and predicted class shares are worth
# this many log-odds. Both slopes are uncertain by half.
_CLASS_SLOPE = 8.0
# More documents would cost time and settle nothing further.
_MAX_HELD_OUT = 20_000


def apply_link(scores: Array) -> Array:
    """Temper wide gaps: clear-cut texts are mislabelled far more often than a softmax allows."""
    return _WIDE_GAP * np.arcsinh((scores - scores.max(axis=1, keepdims=True)) / _WIDE_GAP)


def invert_link(shares: Array) -> Array:
    """Return the scores at which the classes have these probabilities."""
    logs = np.log(shares + 1e-6)
    return _WIDE_GAP * np.sinh((logs - logs.max()) / _WIDE_GAP)


def _collect_held_out(
    part: Documents, threads: Threads, labels: Labels, share: float
) -> list[Array] | None:
    """Return rows of weight, 1 / copies, scores and signals for a `share` of the held-out texts."""
    if part.y is None or part.hashes is None or part.held_out_scores is None:
        return None
    is_used = ~np.isnan(part.held_out_scores[:, 0]) & part.has_words & part.sample_texts(share)
    weights = part.topic_weights * labels.get_loss_weights(part.y)
    _, texts, n_copies = np.unique(part.hashes, return_inverse=True, return_counts=True)
    signals = labels.encode_signals(part.y)
    return [np.c_[weights, 1 / n_copies[texts], part.held_out_scores, signals][is_used]]


def _create_prior(labels: Labels) -> Array:
    slopes = np.tile([[1.0], [4.0]], len(labels.mean))
    if isinstance(labels, Classes):
        # The scores of a rare class are small, unless class weights have made up for it.
        slope = _CLASS_SLOPE * min(labels.imbalance, 1 / (1 - labels.mean @ labels.mean + 1e-9))
        slopes = np.array([[slope], [4 / slope**2]])
    return np.c_[slopes, np.tile([[0.0], [1.0]], len(labels.mean))]


def apply_calibration(coef: Array, labels: Labels, calibration: Array, is_joint: bool) -> Array:
    """Return each pure topic's standardised ratings or class scores."""
    slopes, offsets = np.split(calibration[0, :, None], [-len(coef)])
    if isinstance(labels, Classes):
        return invert_link(labels.mean)[:, None] + offsets + slopes * coef
    if is_joint:
        # A slope above 1 falls once the topics have also been trained on the held-out fold.
        slopes = np.minimum(slopes, np.sqrt(slopes))
    # Stretch around the mean score of distinct texts. Around 0, oversampled low ratings would raise
    # the predictions: they are memorised, so new texts score above 0.
    return slopes * coef - np.maximum(slopes - 1, 0) * offsets


def calibrate_scores(
    corpus: Corpus, labels: Labels, size: CorpusSize, added: CorpusSize, past: Array | None
) -> Array:
    """Return a row of estimates and a row of their precisions, after the `added` documents.

    They are the ratings' slopes and then their centres, or one slope and the classes' offsets.
    """
    parts = corpus.map_sum(_collect_held_out, labels, _MAX_HELD_OUT / added.n_texts)
    rows = np.vstack(parts) if parts else np.empty((0, 2 + 2 * len(labels.mean)))
    unit = size.weight / size.n_texts
    weights, (scores, signals) = rows[:, :1] / unit, np.hsplit(rows[:, 2:], 2)
    weights, signals = weights * ~np.isnan(signals), np.nan_to_num(signals)
    # Documents whose labels lie to one side, as in a sorted stream, cannot tell a slope.
    skew = np.abs((weights * signals).sum(axis=0)).sum() / ((weights * abs(signals)).sum() or 1)
    discount = (1 - skew * (past is not None)) ** 4
    weights, once = discount * weights, discount * rows[:, 1:2] * (weights > 0)

    prior = _create_prior(labels)
    if past is not None:
        # The model that the earlier documents judged has changed since.
        retention = (1 - added.labelled_weight / size.labelled_weight) ** 3
        precisions = np.array([prior[1] * (1 - retention), past[1] * retention])
        means = np.average([prior[0], past[0]], axis=0, weights=precisions)
        prior = np.array([means, precisions.sum(axis=0)])
    if isinstance(labels, Classes):
        return _calibrate_classes(scores, signals + labels.mean, weights[:, 0], labels.mean, prior)
    precision = prior[1] + np.c_[weights * scores**2, once].sum(axis=0)
    evidence = np.c_[weights * scores * signals, once * scores].sum(axis=0)
    slopes, centres = np.split((prior[1] * prior[0] + evidence) / precision, 2)
    return np.array([np.r_[np.maximum(slopes, 0), centres], precision])


def _calibrate_classes(
    scores: Array, indicators: Array, weights: Array, shares: Array, prior: Array
) -> Array:
    y, baseline, n_classes = indicators.argmax(axis=1), invert_link(shares), len(shares)
    start, precision = prior

    def compute_terms(estimate: Array) -> tuple[Array, Array]:
        """Return each document's loss, and its gradient by the slope and the offsets."""
        raw = baseline + estimate[1:] + estimate[0] * scores
        linked = apply_link(raw)
        losses, residuals = compute_cross_entropy(linked, y)
        by_score = -residuals / np.cosh(linked / _WIDE_GAP)
        by_score[np.arange(len(y)), raw.argmax(axis=1)] -= by_score.sum(axis=1)
        return losses, np.c_[np.einsum("dc,dc->d", by_score, scores), by_score]

    # In these units the curvature is about 1 in every direction.
    units = (precision + weights @ compute_terms(start)[1] ** 2) ** -0.5

    def compute_objective(moves: Array) -> tuple[float, Array]:
        change = moves * units
        losses, gradients = compute_terms(start + change)
        value = weights @ losses + precision @ change**2 / 2
        return value, (weights @ gradients + precision * change) * units

    bounds = [(-start[0] / units[0], None)] + [(None, None)] * n_classes
    best = minimize(compute_objective, 0 * start, jac=True, bounds=bounds, options={"gtol": 0.1}).x
    estimate = start + best * units
    return np.array([estimate, precision + weights @ compute_terms(estimate)[1] ** 2])
