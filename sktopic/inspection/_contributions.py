"""Predictions taken apart by topic, for any number of documents at once."""

from typing import Any, NamedTuple

import numpy as np

from sktopic._adapter import Documents, LinearHead, TopicModelAdapter, are_proportions
from sktopic.inspection._mentions import Mentions


class Contributions(NamedTuple):
    """Each document's score is its baseline plus its row of `parts`.

    `is_present` marks the topics that a document mentions and, for word topics, has more of than
    the average document. Otherwise the part would be that of lacking the topic.
    """

    baselines: np.ndarray
    parts: np.ndarray
    is_present: np.ndarray


def compute_average(adapter: TopicModelAdapter, background: Any) -> np.ndarray | None:
    if background is None:
        return adapter.average_coordinates
    return Documents(adapter, background).coordinates.mean(axis=0)


def select_scores(
    head: LinearHead, predictions: np.ndarray, label: Any, target: int | None
) -> LinearHead:
    """Return the weights, intercept and class of the score to explain, for all or each document."""
    if head.classes is None:
        if label is not None:
            raise ValueError("label chooses a class, but the model is a regressor.")
        rating = check_rating_index(target, len(head.coef))
        return LinearHead(head.coef[[rating]], head.intercept[[rating]], None)
    if target is not None:
        raise ValueError("target chooses a rating, but the model is a classifier.")
    classes = head.classes.tolist()
    if label is None and len(classes) > 2:
        order = np.argsort(head.classes)
        chosen = order[np.searchsorted(head.classes[order], predictions)]
    elif label is None or label in classes:
        chosen = np.array([1 if label is None else classes.index(label)])
    else:
        raise ValueError(f"label={label!r} is not among the model's classes {classes}.")
    if len(head.coef) == 1:
        sign = 1 if chosen[0] else -1
        return LinearHead(sign * head.coef, sign * head.intercept, head.classes[chosen])
    return LinearHead(head.coef[chosen], head.intercept[chosen], head.classes[chosen])


def check_rating_index(target: int | None, rating_count: int) -> int:
    if (target or 0) >= rating_count:
        raise ValueError(f"target={target}, but the ratings are numbered 0 to {rating_count - 1}.")
    return target or 0


def compute_contributions(
    mentions: Mentions, average: np.ndarray, head: LinearHead
) -> Contributions:
    """Split the scores of a head from `select_scores`."""
    coordinates, averages = mentions.documents.coordinates, average[None]
    if are_proportions(coordinates) and are_proportions(average):
        # Proportions sum to 1 only to rounding; scaling the average alike keeps the sum exact.
        averages = average * (coordinates.sum(axis=1, keepdims=True) / average.sum())
    weights = head.center_weights(average) if are_proportions(coordinates) else head.coef
    is_present = np.zeros(coordinates.shape, dtype=bool)
    is_present[mentions.document, mentions.topic] = True
    is_present &= mentions.adapter.has_aspects | (coordinates > averages)
    baselines = (averages * head.coef).sum(axis=1) + head.intercept
    return Contributions(baselines, (coordinates - averages) * weights, is_present)
