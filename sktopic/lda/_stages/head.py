"""The head: the linear map from topic proportions to predictions.

A loss's own η was fitted to proportions that had seen their labels, and a new document's have not.
So the head is fitted anew by least squares, on proportions inferred without labels. Its targets are
the labels in joint training, and the teacher's scores in distillation.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, blend_statistics
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Classes, Labels, Ratings
from sktopic.lda._model.inference import Inference
from sktopic.lda._stages.calibration import apply_calibration
from sktopic.lda._stages.empty_documents import shift_prior_for_empty_documents
from sktopic.lda._stages.training import Problem, TrainedModel

Array = np.ndarray
# Sums of the "proportions" θ, of θθᵀ ("squares", for all signals or for each) and of θ times the
# targets ("products").
HeadMoments = dict[str, Array]

# The penalty on the centred weights, in documents' worth of the proportions' variance.
_RIDGE = 3.0
# The teacher's scores are nearly free of noise, so this many documents for each topic suffice.
_DISTILLED_SAMPLE_SIZE = 150


class Head(NamedTuple):
    """`coef` has each pure topic's standardised ratings or class scores, under the α `prior`."""

    coef: Array
    prior: Array
    moments: HeadMoments


def fit_head(
    corpus: Corpus,
    problem: Problem,
    model: TrainedModel,
    calibration: Array | None,
    n_texts: float,
    past: HeadMoments,
) -> Head:
    """Fit `n_texts` weighted `Documents`, after `past`. Without a `calibration`, keep η."""
    settings, labels, prior = problem.settings, problem.labels, model.prior
    assert labels is not None
    fraction = _DISTILLED_SAMPLE_SIZE * settings.n_topics / n_texts if problem.teacher else 1
    # Without a teacher only the moments remember earlier labels, which a sorted stream needs.
    retention = model.retention if problem.teacher else 1
    is_default_prior = settings.doc_topic_prior is None and model.state.prior is None
    # A shift of α changes the proportions, and so the head; eight rounds settle both.
    for n_shifts_left in range(8 * is_default_prior, -1, -1):
        inference = create_inference(problem, prior)
        added = corpus.map_sum(sum_head_moments, model.table, inference, labels, fraction)
        moments = blend_statistics(past, retention, added, 1)
        if calibration is None:
            signs = labels.signs if isinstance(labels, Ratings) else 1
            return Head((model.state.loss["coef"].T * signs).T, prior, moments)
        coef = solve_head(moments, problem.text_weight)
        coef = apply_calibration(coef, labels, calibration, problem.teacher is None)
        shifted = shift_prior_for_empty_documents(prior, coef, labels) if n_shifts_left else None
        if shifted is None:
            break
        prior = shifted
    return Head(coef, prior, moments)


def sum_head_moments(
    part: Documents,
    threads: Threads,
    table: Array,
    inference: Inference,
    labels: Labels,
    fraction: float,
) -> HeadMoments:
    """Estimate the moments from a `fraction` of the documents."""
    if fraction < 1:
        # The copies of a text are sampled together, so one that has very many is always taken.
        is_common = part.topic_weights < part.weights
        chances = np.where(is_common, 1, fraction)
        part = replace(
            part, weights=part.weights / chances, capped_weights=part.topic_weights / chances
        )
        part = part.select_rows(np.flatnonzero(is_common | part.sample_texts(fraction)))
    proportions = inference.infer_proportions(part.counts, table, threads)
    moments = {"proportions": part.weights @ proportions}
    targets, weights = part.scores, (part.topic_weights * part.has_words)[:, None]
    if targets is None:
        if part.y is None:
            return moments
        targets = labels.encode_signals(part.y)
        is_observed = 1 if isinstance(labels, Classes) else ~np.isnan(targets)
        weights = weights * labels.get_loss_weights(part.y)[:, None] * is_observed
    return moments | {
        "squares": np.array([(proportions.T * column) @ proportions for column in weights.T]),
        "products": proportions.T @ (weights * np.nan_to_num(targets)),
    }


def restandardize_moments(
    moments: HeadMoments, old: Labels | None, new: Labels | None
) -> HeadMoments:
    """Convert the products from the `old` mean and deviation of the labels to the `new` ones."""
    if not (moments and old and new):
        return moments
    shift = moments["squares"].sum(axis=1).T * (old.mean - new.mean)
    return moments | {"products": (moments["products"] * old.deviation + shift) / new.deviation}


def solve_head(moments: HeadMoments, text_weight: float) -> Array:
    """Return each pure topic's signals, with a row for each signal."""
    squares, n_topics = moments["squares"].mean(axis=0), len(moments["proportions"])
    # Proportions sum to 1, so `squares` also holds their sums and their number.
    n = squares.sum() or 1.0
    means = squares.sum(axis=0) / n
    variance = max(squares.trace() / n - means @ means, 1e-10) / n_topics
    ridge = _RIDGE * text_weight * variance * (np.eye(n_topics) - (1 - 1e-3) / n_topics)
    return np.linalg.solve(moments["squares"] + ridge, moments["products"].T[:, :, None])[:, :, 0]


def create_inference(problem: Problem, prior: Array) -> Inference:
    """Ten times the tolerance of `transform` is exact enough for sums over documents."""
    settings = problem.settings
    return Inference(prior, 10 * settings.mean_change_tol, settings.max_doc_update_iter)
