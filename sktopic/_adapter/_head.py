"""What turns topics into a prediction: a supervised model's own weights, or later steps."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier, is_regressor

from sktopic._adapter._documents import Documents, are_proportions
from sktopic._adapter._model import TopicModelAdapter
from sktopic._adapter._route import ADJUSTERS, Step, as_table
from sktopic._sklearn import safe_indexing

_PROBE_COUNT = 200
# Relative to the spread of the scores, and wide enough for steps that work in single precision.
_TOLERANCE = 1e-4


class LinearHead(NamedTuple):
    """Scores ``coordinates @ coef.T + intercept``; two classes have one score, the second's."""

    coef: np.ndarray
    intercept: np.ndarray
    classes: np.ndarray | None

    def compute_scores(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates @ self.coef.T + self.intercept

    def center_weights(self, average: np.ndarray) -> np.ndarray:
        """Return `coef` without the constant that weights on proportions leave undefined."""
        return self.coef - (self.coef @ average)[:, None] if are_proportions(average) else self.coef

    def predict(self, coordinates: np.ndarray) -> np.ndarray:
        scores = self.compute_scores(coordinates)
        if self.classes is None:
            return scores[:, 0] if len(self.coef) == 1 else scores
        return _select_classes(scores, self.classes)


def get_predictor(adapter: TopicModelAdapter) -> Step:
    """Return the regressor or classifier at the end of the model, or None."""
    last = adapter.route.after[-1] if adapter.route.after else adapter.estimator
    return last if last is not None and (is_regressor(last) or is_classifier(last)) else None


def predict(documents: Documents) -> np.ndarray:
    """Return the predictions of the user's object, without reading the texts again."""
    adapter = documents.adapter
    if not adapter.route.after and not _is_adjusted(adapter):
        return _get_own_weights(adapter.estimator).predict(documents.coordinates)
    return np.asarray(_make_replay_model(documents).predict(documents.X))


def predict_probabilities(documents: Documents) -> np.ndarray | None:
    """Return its probability of each class likewise, or None if it gives none."""
    if not hasattr(documents.adapter.model, "predict_proba"):
        return None
    return np.asarray(_make_replay_model(documents).predict_proba(documents.X))


def find_linear_head(
    adapter: TopicModelAdapter, documents: Documents | None = None
) -> LinearHead | None:
    """Return the weights of the topics, or None if the prediction is not linear in them.

    Another library's ``coef_`` may feed a link or a vote, so the weights are measured instead:
    by what the later steps make of pure topics, confirmed on mixtures and on `documents`. For a
    classifier they are those of its decision score, before any calibration or threshold. Topics
    beside other columns need `documents`, whose mean other columns then go into the intercept.
    """
    last = get_predictor(adapter)
    if last is None:
        return None
    if last is adapter.estimator and not adapter.route.target_transformers:
        return _get_own_weights(last)
    classes = last.classes_ if is_classifier(last) else None
    if adapter.route.is_stacked:
        return None if documents is None else _measure_stacked_head(documents, classes)
    if classes is not None and not hasattr(last, "decision_function"):
        return None
    probes = _make_probes(adapter.n_coordinates)
    if documents is not None:
        probes = np.vstack([probes, documents.coordinates[:_PROBE_COUNT]])
    head = _measure_weights(
        lambda coordinates: _score_coordinates(adapter, coordinates), probes, classes
    )
    if head is None or classes is None:
        return head
    labels = last.predict(_transform_to_last_input(adapter, probes))
    return head if _are_argmax_labels(head.compute_scores(probes), classes, labels) else None


def _get_own_weights(estimator: Step) -> LinearHead:
    coef = np.atleast_2d(np.asarray(estimator.coef_, dtype=np.float64))
    intercept = np.zeros(len(coef)) + estimator.intercept_
    return LinearHead(coef, intercept, estimator.classes_ if is_classifier(estimator) else None)


def _select_classes(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return classes[(scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)]


def _are_argmax_labels(scores: np.ndarray, classes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the best score names the class, ties apart. Three classes also have three pairs."""
    return len(classes) == 2 or bool(np.mean(labels == _select_classes(scores, classes)) > 0.99)


def _is_adjusted(adapter: TopicModelAdapter) -> bool:
    return any(isinstance(wrapper, ADJUSTERS) for wrapper in adapter.route.wrappers)


def _make_probes(coordinate_count: int) -> np.ndarray:
    """Return no topic, each pure topic, and mixtures from sparse to uniform."""
    rng = np.random.default_rng(0)
    mixtures = rng.gamma(
        np.geomspace(0.1, 10, _PROBE_COUNT)[:, None], size=(_PROBE_COUNT, coordinate_count)
    )
    mixtures /= mixtures.sum(axis=1, keepdims=True)
    return np.vstack([np.zeros(coordinate_count), np.eye(coordinate_count), mixtures])


def _measure_weights(
    score: Callable[[np.ndarray], np.ndarray], probes: np.ndarray, classes: np.ndarray | None
) -> LinearHead | None:
    """Read the weights off the first probes, and return them if they explain all the others."""
    try:
        with np.errstate(all="ignore"):
            scores = np.asarray(score(probes), dtype=np.float64).reshape(len(probes), -1)
    except ValueError:
        return None  # A logarithm, say, has refused a share of zero.
    if classes is not None and scores.shape[1] != (1 if len(classes) == 2 else len(classes)):
        return None
    if not np.isfinite(scores).all():
        return None
    head = LinearHead((scores[1 : probes.shape[1] + 1] - scores[0]).T, scores[0], classes)
    tolerance = _TOLERANCE * (np.ptp(scores, axis=0) + 0.01 * np.abs(scores).max(axis=0))
    return head if (np.abs(head.compute_scores(probes) - scores) <= tolerance).all() else None


def _score_coordinates(adapter: TopicModelAdapter, coordinates: np.ndarray) -> np.ndarray:
    last = get_predictor(adapter)
    if last is adapter.estimator:
        scores = _get_own_weights(last).compute_scores(coordinates)
    else:
        scores = _compute_scores(last, _transform_to_last_input(adapter, coordinates))
    for transformer in reversed(adapter.route.target_transformers):
        scores = transformer.inverse_transform(np.reshape(scores, (len(coordinates), -1)))
    return scores


def _compute_scores(model: Step, X: Any) -> np.ndarray:
    scores = model.decision_function(X) if is_classifier(model) else model.predict(X)
    return np.asarray(scores, dtype=np.float64).reshape(len(scores), -1)


def _transform_to_last_input(adapter: TopicModelAdapter, coordinates: np.ndarray) -> Any:
    steps = adapter.route.after
    output = as_table(coordinates, getattr(steps[0], "feature_names_in_", None))
    for step in steps[:-1]:
        output = step.transform(output)
    return output


def _measure_stacked_head(documents: Documents, classes: np.ndarray | None) -> LinearHead | None:
    """Measure the weights by swapping the topics of one document, and confirm them on others."""
    adapter = documents.adapter
    if classes is not None and not hasattr(adapter.model, "decision_function"):
        return None

    def score_rows(rows: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        X = safe_indexing(documents.X, rows)
        output = as_table(coordinates, getattr(documents.output, "columns", None))
        if hasattr(X, "iloc"):
            X = X.reset_index(drop=True)
        return _compute_scores(
            _replace_outputs(adapter.model, {id(adapter.estimator): (adapter.estimator, output)}), X
        )

    probes = _make_probes(adapter.n_coordinates)
    head = _measure_weights(
        lambda points: score_rows(np.zeros(len(points), int), points), probes, classes
    )
    if head is None:
        return None
    replay = _make_replay_model(documents)
    actual = _compute_scores(replay, documents.X)
    rest = actual - documents.coordinates @ head.coef.T
    rows = np.arange(min(len(documents), _PROBE_COUNT))
    mixtures = probes[-len(rows) :]
    errors = score_rows(rows, mixtures) - mixtures @ head.coef.T - rest[rows]
    if np.abs(errors).max() > _TOLERANCE * (np.abs(head.coef).max() + np.abs(actual).max()):
        return None
    if classes is not None and not _are_argmax_labels(actual, classes, replay.predict(documents.X)):
        return None
    return head._replace(intercept=rest.mean(axis=0))


def compute_zero_column_intercept(documents: Documents, head: LinearHead) -> np.ndarray:
    """Return the intercept of a stacked model when the features beside its topics are zero."""
    replacements = {}
    for step in documents.adapter.route.siblings:
        replacements[id(step)] = replacement = copy.copy(step)
        replacement.transform = lambda X, step=step, **params: step.transform(X) * 0
    scores = _compute_scores(copy.deepcopy(documents.adapter.model, replacements), documents.X)
    return (scores - documents.coordinates @ head.coef.T).mean(axis=0)


def _make_replay_model(documents: Documents) -> Step:
    estimator = documents.adapter.estimator
    outputs = dict(documents.outputs)
    if documents.adapter.route.after:
        outputs[id(estimator)] = estimator, documents.output
    return _replace_outputs(documents.adapter.model, outputs)


def _replace_outputs(model: Step, outputs: Mapping[int, tuple[Step, Any]]) -> Step:
    """Return a copy of a model in which some steps answer with what they put out before."""
    replacements = {}
    for key, (step, output) in outputs.items():
        if hasattr(step, "fit"):
            replacements[key] = copy.copy(step)
            replacements[key].transform = lambda X, output=output, **params: output
    return copy.deepcopy(model, replacements)
