"""Decides whether a mention complains, praises or does neither."""

from dataclasses import dataclass

import numpy as np

from sktopic.aspects._linalg import build_neighbor_matrix
from sktopic.text.clauses import ClauseCounts

Array = np.ndarray

# In standard deviations of the target. Between the two, a mention is neutral.
COMPLAINT_THRESHOLD, PRAISE_THRESHOLD = -0.02, 0.15
# The weight of an adjacent clause's sentiment, in one sentence and without a "but" between.
# Wider context would tie a neutral mention to its document's rating, and so inflate its cost.
_NEIGHBOR_WEIGHT = 0.4
# At a reliability of 0, sentiment is shrunk towards neutral by this much.
_UNRELIABLE_MARGIN = 0.7


@dataclass(frozen=True)
class Calibration:
    """For each component, the mean sentiment of its mentions, and how far to trust deviations."""

    means: Array
    reliabilities: Array


def fit_calibration(
    counts: ClauseCounts,
    sentiment: Array,
    clauses: Array,
    components: Array,
    component_count: int,
    target: Array | None,
) -> Calibration:
    """Measure how far the differences in sentiment among a component's mentions are real.

    They are real if they predict the `target`, whose high values must be the good ones. Where they
    do not, as for a subject that is neutral or always a complaint, they are noise.
    """
    sizes = np.bincount(components, minlength=component_count)
    means = np.bincount(components, sentiment[clauses], component_count) / sizes.clip(1)
    trusting = Calibration(means, np.ones(component_count))
    if target is None:
        return trusting
    document, clause_counts = counts.spans.document, np.diff(counts.indptr).clip(1)
    deviations = np.zeros((len(target), component_count))
    shares = (sentiment[clauses] - means[components]) / np.bincount(clauses)[clauses]
    np.add.at(deviations, (document[clauses], components), shares)
    totals = np.bincount(document, sentiment, len(target))
    design = np.column_stack([totals, deviations]) / clause_counts[:, None]
    design -= design.mean(axis=0)
    centered = target - target.mean()
    slope = design[:, 0] @ centered / (design[:, 0] @ design[:, 0] or 1)
    if slope <= 0:
        return trusting
    # In units of sentiment, a reliability of 1 is a coefficient of 0 on the deviations.
    residuals = centered / slope - design[:, 0]
    penalties = np.r_[0, np.full(component_count, residuals.var())]
    gram = design.T @ design + np.diag(penalties)
    coefficients = np.linalg.lstsq(gram, design.T @ residuals, rcond=None)[0]
    errors = np.sqrt(residuals.var() * np.linalg.pinv(gram).diagonal()[1:])
    # The upper confidence limit: deviations are distrusted only on clear evidence.
    return Calibration(means, (1 + coefficients[0] + coefficients[1:] + 2 * errors).clip(0, 1))


def score_mentions(
    calibration: Calibration,
    counts: ClauseCounts,
    sentiment: Array,
    clauses: Array,
    components: Array,
) -> Array:
    """Return the sentiment of mentions, from that of their clauses and of the adjacent ones."""
    neighbors = _NEIGHBOR_WEIGHT * build_neighbor_matrix(counts.continues_previous)
    smoothed = ((sentiment + neighbors @ sentiment) / (1 + neighbors.sum(axis=1)))[clauses]
    reliabilities = calibration.reliabilities[components]
    calibrated = reliabilities * smoothed + (1 - reliabilities) * calibration.means[components]
    margins = _UNRELIABLE_MARGIN * (1 - reliabilities)
    return calibrated - calibrated.clip(-margins, margins)


def classify_polarity(sentiment: Array, has_praise: bool) -> Array:
    """Return -1 for a complaint, 1 for praise and 0 for neither."""
    if not has_praise:
        return np.full(len(sentiment), -1)
    return (sentiment > PRAISE_THRESHOLD).astype(np.int64) - (sentiment < COMPLAINT_THRESHOLD)
