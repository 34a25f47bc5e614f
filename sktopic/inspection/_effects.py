"""What it costs or gains when a document mentions a topic."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from sktopic._sklearn import Interval, validate_params
from sktopic.inspection._columns import Categories, Controls, read_controls, read_groups
from sktopic.inspection._layout import encode_variables, flatten_arrays, take_rows
from sktopic.inspection._mentions import Mentions, read_mentions
from sktopic.inspection._regression import Differences, estimate_differences
from sktopic.inspection._target import Target, check_target

Array = np.ndarray

CONFIDENCE = [Interval(Real, 0, 1, closed="neither")]
_TRAINING_MESSAGE = (
    "Many of these documents are ones that the model was fitted on. Its topics were shaped to "
    "fit their targets, so the effects are exaggerated and have no intervals. Pass documents "
    "that it has not seen."
)
# Below this many residual degrees of freedom, the errors' own estimate is mostly noise.
_MIN_FREEDOM = 10


class Effects(NamedTuple):
    """Arrays of shape (n_variables, n_groups, n_outputs), as in `topic_effects`.

    `sizes` lacks the first axis, and `heterogeneity_p_value` has a length of 1 on the second.
    """

    prevalence: Array
    effect: Array
    standard_error: Array
    low: Array
    high: Array
    p_value: Array
    heterogeneity_p_value: Array
    sizes: Array

    def find_heterogeneous(self, confidence: float) -> Array:
        """Flag the effects that differ between groups, with Bonferroni's correction."""
        p_values = self.heterogeneity_p_value
        return p_values * np.count_nonzero(~np.isnan(p_values)) < 1 - confidence


@validate_params({"confidence": CONFIDENCE}, prefer_skip_nested_validation=True)
def topic_effects(
    model: Any,
    X_test: Any,
    y_test: Any,
    *,
    controls: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Estimate how many documents raise each topic, and what difference it makes when one does.

    The difference is between documents that raise the topic and documents that do not, but that
    are alike in their other topics and in `controls`. It is measured on `y_test` by least
    squares, not read from the model's weights, and is an association, not a cause. If every
    document has exactly one of some topics, each of those is compared with the others.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model, supervised or not.
    X_test : texts or matrix of shape (n_documents, n_words)
        Documents that the model was **not** fitted on. A supervised word-topic model recognises
        its training documents; it then warns, and ``low`` and ``high`` are NaN. An aspect model
        scores its training texts with folds that did not see them, so it takes those too.
    y_test : array-like of shape (n_documents,) or (n_documents, n_ratings)
        Their targets. They are classes if the model is a classifier or they are not numbers.
        Several ratings may have missing values.
    controls : data frame, dict of columns or array-like, default=None
        What else to hold equal. Numbers enter linearly; strings and categorical columns are
        categories. Missing values are allowed.
    by : array-like of shape (n_documents,), default=None
        Groups, each of which gets its own effects. Documents without a group are left out.
    confidence : float, default=0.95
        The coverage of each interval.
    names : sequence or mapping, default=None
        Names for the topics, by number, in place of the model's own or of their top words.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `model` does not know them.

    Returns
    -------
    dict of columns
        A row for each topic, or for each aspect's complaints and one for its praise, and within
        that for each group and each class or rating:

        - ``topic``, ``name`` and ``polarity``, as in `find_mentions`; ``group`` under `by`;
          ``class`` for labels, of two only the second; ``target`` for several ratings.
        - ``prevalence``: the fraction of the ``n_documents`` with such a mention.
        - ``effect``, ``low``, ``high``: the difference in the target, or in the probability of
          the class. It is NaN, in an infinite interval, if the documents cannot tell it.
        - ``total``: prevalence times effect, which is what the topic does to the mean.
        - ``mood``: whether the topic only repeats the verdict, as "awful" does, and names no
          reason for it. The other topics' effects do not hold these equal.
        - Under `by`, ``p_differ`` tests that the groups have the same effect, and ``differs``
          says whether that is rejected after allowing for the number of such tests.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import LDATransformer
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(1000, random_state=0)
    >>> topics = LDATransformer(word_weighting="damped", random_state=0)
    >>> model = make_pipeline(CountVectorizer(), topics).fit(texts[:500])
    >>> effects = topic_effects(model, texts[500:], stars[500:])
    >>> dirt = model.transform(["A filthy shower"]).argmax()
    >>> print(f"{effects['prevalence'][dirt]:.1f} of reviews, {effects['effect'][dirt]:.0f} star")
    0.3 of reviews, -1 star
    """
    mentions = read_mentions(model, X_test, names, vocabulary)
    target = check_target(mentions.documents, y_test)
    return tabulate_effects(mentions, target, controls, by, confidence)


def tabulate_effects(
    mentions: Mentions,
    target: Target,
    controls: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    is_predicted: bool = False,
) -> dict[str, Any]:
    """Return the table of `topic_effects`; without intervals, if the target `is_predicted`."""
    rows = np.arange(len(mentions.documents))
    is_training = not is_predicted and check_held_out(mentions, rows, stacklevel=5)
    groups, covariates = read_groups(by, len(rows)), read_controls(controls, len(rows))
    effects = estimate_effects(mentions, target, covariates, groups, not is_training, confidence)
    columns = {"prevalence": effects.prevalence, "effect": effects.effect}
    if not is_predicted:
        columns |= {"low": effects.low, "high": effects.high}
    columns |= {
        "total": effects.prevalence * effects.effect,
        "mood": mentions.is_verdict[:, None, None],
    }
    columns["n_documents"] = effects.sizes
    if by is not None:
        columns["p_differ"] = effects.heterogeneity_p_value
        columns["differs"] = effects.find_heterogeneous(confidence)
    group_labels = {} if by is None else {"group": groups.labels}
    return flatten_arrays([mentions.variable_labels, group_labels, target.output_labels], columns)


def compute_min_row_count(mentions: Mentions) -> int:
    return mentions.adapter.n_topics + _MIN_FREEDOM


def check_held_out(mentions: Mentions, rows: Array, stacklevel: int) -> bool:
    """Refuse too few rows for effects. Warn, and return True, if they are training documents."""
    topic_count, min_count = mentions.adapter.n_topics, compute_min_row_count(mentions)
    if len(rows) < min_count:
        raise ValueError(
            f"The effects of {topic_count} topics need at least {min_count} held-out "
            f"documents, and better {10 * topic_count + 100}; got {len(rows)}."
        )
    if is_training := mentions.are_training_rows(rows):
        warnings.warn(_TRAINING_MESSAGE, UserWarning, stacklevel=stacklevel)
    return is_training


def estimate_effects(
    mentions: Mentions,
    target: Target,
    controls: Controls,
    groups: Categories,
    has_intervals: bool,
    confidence: float = 0.95,
) -> Effects:
    """Fit each group on its own. Without `has_intervals`, all measures of uncertainty are NaN."""
    outputs, is_verdict = target.outputs, mentions.is_verdict
    shape = len(is_verdict), len(groups.labels), outputs.shape[1]
    fit, sizes = Differences.allocate_unknown(shape), np.zeros(shape[1:], dtype=np.intp)
    counts, sums = np.zeros((2, *shape))
    known = ~np.isnan(outputs)
    # Outputs without missing values share their design.
    batches = [np.arange(shape[2])] if known.all() else np.arange(shape[2])[:, None]
    for group, members in enumerate(groups.split_rows()):
        for batch in batches:
            rows = members[known[members, batch[0]]]
            indicators, values = mentions.indicators[rows], outputs[rows][:, batch]
            sizes[group, batch] = len(rows)
            counts[:, group, batch] = np.count_nonzero(indicators, axis=0)[:, None]
            sums[:, group, batch] = indicators.T @ values
            part = estimate_differences(indicators, is_verdict, values, controls.take_rows(rows))
            fit.assign_cells((group, batch), part)

    below, above = fit.compute_margins(confidence)
    effect, low, high = fit.estimate, fit.estimate - below, fit.estimate + above
    if target.classes is not None:
        # Without the topic, its documents must still have a probability between 0 and 1.
        rate = sums / counts.clip(1)
        effect = effect.clip(rate - 1, rate)
        low, high = np.minimum(low.clip(-1), effect), np.maximum(high.clip(None, 1), effect)
    low, high = np.where(np.isnan(effect), -np.inf, low), np.where(np.isnan(effect), np.inf, high)
    uncertainty = fit.standard_error, low, high, fit.p_value, _test_equal_groups(fit)
    error, low, high, p_value, heterogeneity = (
        values if has_intervals else np.full_like(values, np.nan) for values in uncertainty
    )
    prevalence = counts / np.where(sizes, sizes, np.nan)
    return Effects(prevalence, effect, error, low, high, p_value, heterogeneity, sizes)


def _test_equal_groups(fit: Differences) -> Array:
    """Return the p-values of Cochran's Q, with a length of 1 on the axis of the groups."""
    below, above = np.array(fit.compute_margins(0.95)) / stats.norm.ppf(0.975)
    weights = np.nan_to_num(1 / (below + above) ** 2)
    estimates = np.nan_to_num(fit.estimate)
    totals = weights.sum(axis=1, keepdims=True)
    common = (weights * estimates).sum(axis=1, keepdims=True) / np.where(totals, totals, 1)
    # The side of the interval that faces the common effect allows for skew and for few documents.
    scores = (fit.estimate - common) / np.where(estimates > common, below, above)
    freedom = np.count_nonzero(weights, axis=1, keepdims=True) - 1
    return stats.chi2.sf(np.nansum(scores**2, axis=1, keepdims=True), freedom)


def select_leading_outputs(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keep for each variable and group the class that it most favours, or the first rating."""
    cells = encode_variables(table)
    if "group" in table:
        labels, codes = np.unique(table["group"], return_inverse=True)
        cells = cells * len(labels) + codes
    order = np.arange(len(cells))
    if "class" in table:
        order = np.argsort(-np.asarray(table["effect"]), kind="stable")
    return take_rows(table, order[np.unique(cells[order], return_index=True)[1]])
