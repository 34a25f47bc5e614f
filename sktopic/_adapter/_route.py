"""The route that a document takes through scikit-learn's wrappers to a topic model."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import NMF, LatentDirichletAllocation, MiniBatchNMF
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import check_is_fitted

from sktopic._base import TopicModel
from sktopic._sklearn import safe_indexing
from sktopic._stacking import OutOfFoldTopics
from sktopic.aspects import BaseAspectModel

FACTORIZATIONS = (NMF, MiniBatchNMF)
_TOPIC_MODELS = (TopicModel, BaseAspectModel, LatentDirichletAllocation, *FACTORIZATIONS)
_THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
# These predict something other than what the estimator inside them does.
ADJUSTERS = (CalibratedClassifierCV, TransformedTargetRegressor, *_THRESHOLDS)

# scikit-learn has no type for "anything with transform or predict".
Step = Any


class Route(NamedTuple):
    """The steps before and after a topic model, and the wrappers around them, outermost first.

    `is_stacked` says that other columns, which the steps `siblings` compute, join the topics on
    their way to the steps `after`.
    """

    before: list[Step]
    estimator: Step
    after: list[Step]
    wrappers: list[Step]
    is_stacked: bool = False
    siblings: tuple[Step, ...] = ()

    @property
    def target_transformers(self) -> list[Step]:
        """What the target passes through on its way in."""
        return [w.transformer_ for w in self.wrappers if isinstance(w, TransformedTargetRegressor)]


class Columns(NamedTuple):
    """The step with which a branch of a ``ColumnTransformer`` takes its part of a table."""

    owner: ColumnTransformer
    key: Any

    def transform(self, X: Any) -> Any:
        key = self.key
        if hasattr(X, "columns") and hasattr(self.owner, "feature_names_in_"):
            # As in scikit-learn, the names seen in fit decide, whatever the order now.
            names = self.owner.feature_names_in_
            by_position = isinstance(key.start or key.stop, int) if isinstance(key, slice) else None
            if by_position or np.asarray(key).dtype.kind in "bi":
                key = np.asarray(names[key]).tolist()
            required = [] if isinstance(key, slice) else np.ravel(key).tolist()
            if missing := [name for name in required if name not in X.columns]:
                raise ValueError(f"X lacks the columns {missing}, which the model reads.")
        elif not hasattr(X, "shape"):
            X = np.asarray(X, dtype=object)
        if len(X.shape) != 2:
            raise ValueError(
                "The model was fitted on a table. Pass a table with the same columns; for one "
                "document, one row of it."
            )
        return safe_indexing(X, key, axis=1)


def find_route(model: Step) -> Route:
    """Return the route to the one topic model in a fitted object."""
    routes = _find_routes([model])
    if not routes:
        names = ", ".join(type(step).__name__ for step in unwrap_steps([model])[0])
        raise TypeError(
            f"Found no topic model in {names}. Pass a topic model of sktopic, scikit-learn's "
            "LDA or NMF, or a pipeline or fitted search that holds one."
        )
    if len(routes) > 1:
        raise TypeError(
            f"Found {len(routes)} topic models, each with topics of its own. Pass the part that "
            "holds the one you mean. CalibratedClassifierCV keeps one only with ensemble=False."
        )
    return routes[0]


def unwrap_steps(models: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """Return the steps that `models` run one after another, and the wrappers that held them."""
    steps, wrappers = [], []
    for model in models:
        if model is None or isinstance(model, str):
            continue
        if (contents := _get_wrapped_steps(model)) is None:
            steps.append(model)
        else:
            inner_steps, inner_wrappers = unwrap_steps(contents)
            steps += inner_steps
            wrappers += [model, *inner_wrappers]
    return steps, wrappers


def _get_wrapped_steps(model: Step) -> list[Step] | None:
    """Return the fitted steps inside a wrapper that runs them in a row, or else None."""
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, Pipeline):
        return [step for _, step in model.steps]
    if hasattr(model, "vectorizer_") and hasattr(model, "estimator_"):
        return [model.vectorizer_, model.estimator_]
    if isinstance(model, FixedThresholdClassifier):
        # It may be given a fitted classifier, and never be fitted itself.
        return [getattr(model, "estimator_", model.estimator)]
    is_search = hasattr(model, "refit") and hasattr(model, "estimator")
    if not (is_search or isinstance(model, (*ADJUSTERS, OutOfFoldTopics))):
        if hasattr(model, "vectorizer") and hasattr(model, "estimator"):
            check_is_fitted(model)
        return None
    check_is_fitted(model)
    if isinstance(model, CalibratedClassifierCV):
        first, *others = model.calibrated_classifiers_
        return None if others else [first.estimator]
    for name in "best_estimator_", "regressor_", "estimator_":
        if hasattr(model, name):
            return [getattr(model, name)]
    raise ValueError("The search kept no model, because it was run with refit=False.")


def list_branches(step: Step) -> list[list[Step]]:
    """Return the rows of steps that `step` runs side by side, in the order of their output."""
    if isinstance(step, FeatureUnion):
        return [[part] for _, part in step.transformer_list if part != "drop"]
    if isinstance(step, ColumnTransformer):
        check_is_fitted(step)
        return [
            [Columns(step, key), part]
            for name, part, key in step.transformers_
            if step.output_indices_[name].stop > step.output_indices_[name].start
        ]
    if isinstance(step, CalibratedClassifierCV):
        return [[fold.estimator] for fold in step.calibrated_classifiers_]
    return []


def as_table(values: np.ndarray, names: Any) -> Any:
    """Name the columns of a matrix, for a step that was fitted on a table."""
    if names is None:
        return values
    library = import_module("pandas" if find_spec("pandas") else "polars")
    return library.DataFrame(dict(zip(names, values.T, strict=True)))


def _find_routes(models: Sequence[Step]) -> list[Route]:
    steps, wrappers = unwrap_steps(models)
    for position, step in enumerate(steps):
        before, after = steps[:position], steps[position + 1 :]
        if isinstance(step, _TOPIC_MODELS):
            return [Route(before, step, after, wrappers)]
        parts = list_branches(step)
        is_mixed = len(parts) > 1 or bool(getattr(step, "transformer_weights", None))
        routes = [
            Route(
                before + inner.before,
                inner.estimator,
                inner.after + after,
                wrappers + inner.wrappers,
                inner.is_stacked or (is_mixed and bool(after)),
                (*inner.siblings, *(other[-1] for other in parts if other is not part)),
            )
            for part in parts
            for inner in _find_routes(part)
        ]
        if routes:
            return routes
    return []
