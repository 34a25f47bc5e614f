"""Splits a change in the mean target into the parts of complaints, praise and the group mix."""

from typing import Any

import numpy as np
from scipy import stats

from sktopic._sklearn import validate_params
from sktopic.inspection._columns import infer_dtype, is_missing, read_column, read_groups
from sktopic.inspection._effects import CONFIDENCE, check_held_out
from sktopic.inspection._layout import take_rows
from sktopic.inspection._mentions import read_mentions
from sktopic.inspection._regression import (
    Design,
    find_partition,
    find_varying_columns,
    inflate_residuals,
)
from sktopic.inspection._target import check_target

Array = np.ndarray


@validate_params({"confidence": CONFIDENCE}, prefer_skip_nested_validation=True)
def decompose_change(
    model: Any,
    X_test: Any,
    y_test: Any,
    *,
    after: Any,
    by: Any = None,
    confidence: float = 0.95,
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Say why the mean target differs between two periods, or between two sets of documents.

    A topic's contribution is the change in its prevalence times its effect. The effects come from
    one regression on all topics and on `after`, so they are taken to be the same in both periods.
    Like the effects, the contributions are associations.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X_test : texts or matrix of shape (n_documents, n_words)
        The documents of both periods; held out, as for `topic_effects`.
    y_test : array-like of shape (n_documents,)
        Their ratings, or labels of two classes, whose mean is the share of the second class.
    after : array-like of bool of shape (n_documents,)
        True in the later period and False in the earlier. Documents with neither are left out.
    by : array-like of shape (n_documents,), default=None
        Groups, such as branches. Changes and effects are then measured within them, and what is
        due to their changing sizes gets a row. Documents without a group form one more.
    confidence : float, default=0.95
        The coverage of each interval.
    names, vocabulary
        As in `topic_effects`.

    Returns
    -------
    dict of columns
        The rows of `topic_effects` but for topics of mood, then one with the ``name`` "group mix"
        under `by`, and one named "unexplained". Those two have a ``topic`` of -1.

        - ``topic``, ``name`` and ``polarity``.
        - ``before`` and ``after``: the prevalence in each period.
        - ``contribution``, ``low``, ``high``: in the target's units. The contributions sum to the
          mean target after, less the mean before. An interval is infinite if the documents cannot
          tell the topic's effect.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> counts = [[9, 0], [0, 9], [0, 0], [0, 0]] * 20 + [[9, 0], [9, 0], [0, 9], [0, 0]] * 20
    >>> stars = [5 - 2 * (delays > 0) for delays, _ in counts]
    >>> after = [False] * 80 + [True] * 80
    >>> table = decompose_change(NMF(2).fit(counts), counts, stars, after=after)
    >>> row = table["contribution"].argmin()
    >>> print(table["before"][row], table["after"][row], f"{table['contribution'][row]:.2f}")
    0.25 0.5 -0.50
    """
    mentions = read_mentions(model, X_test, names, vocabulary)
    target = check_target(mentions.documents, y_test)
    if target.outputs.shape[1] > 1:
        raise ValueError("y_test must be one rating or two classes, so that it has one mean.")
    rows, is_after = _read_after(after, len(mentions.documents))
    groups = read_groups(by, len(mentions.documents)).codes[rows]
    is_training = check_held_out(mentions, rows, stacklevel=4)
    is_subject = ~mentions.is_verdict
    indicators = mentions.indicators[rows][:, is_subject]
    parts, errors, freedom = compute_parts(indicators, target.outputs[rows], is_after, groups)
    margins = np.nan if is_training else errors * stats.t.ppf((1 + confidence) / 2, freedom)

    labels = take_rows(mentions.variable_labels, is_subject)
    table = {
        "topic": np.r_[labels["topic"], -1, -1],
        "name": [*labels["name"], "group mix", "unexplained"],
        "polarity": np.r_[labels["polarity"], 0, 0],
        "before": np.r_[indicators[~is_after].mean(axis=0), np.nan, np.nan],
        "after": np.r_[indicators[is_after].mean(axis=0), np.nan, np.nan],
        "contribution": parts,
        "low": parts - margins,
        "high": parts + margins,
    }
    return take_rows(table, np.delete(np.arange(len(parts)), [-2] if by is None else []))


def _read_after(after: Any, row_count: int) -> tuple[Array, Array]:
    values = read_column(after, row_count, "after")
    rows = np.flatnonzero(~is_missing(values))
    values = infer_dtype(values[rows])
    if values.dtype.kind not in "biuf" or not np.isin(values, [0, 1]).all():
        raise ValueError('after must be True or False for each document, as dates >= "2022" is.')
    if min(values.sum(), len(values) - values.sum()) < 2:
        raise ValueError("after must be True for at least two documents and False for two others.")
    return rows, values.astype(bool)


def compute_parts(
    indicators: Array, output: Array, is_after: Array, groups: Array
) -> tuple[Array, Array, Array]:
    """Return the parts of each variable, the group mix and the rest, their errors and freedom.

    This is the decomposition of Gelbach (2016): adding the groups and then the indicators to a
    regression on `is_after` changes its coefficient by exactly these parts. The errors are HC2,
    by the delta method on each document's influence.
    """
    period, first = is_after[:, None].astype(np.float64), np.zeros(1, dtype=np.intp)
    overall, within = Design(period, np.zeros_like(groups)), Design(period, groups)
    if not within.is_estimable[0]:
        raise ValueError("No group in by has documents both before and after, so none can change.")
    is_varying = find_varying_columns(indicators)
    columns = indicators[:, is_varying].astype(np.float64)
    full = Design(np.hstack([period, columns]), groups)
    weights = full.compute_weights(np.arange(1, columns.shape[1] + 1))
    is_known = full.is_estimable[1:]
    if (is_exclusive := find_partition(indicators, is_varying)[is_varying]).any():
        # Only differences within a partition are identified: measure them from their mean.
        shares = columns[:, is_exclusive].mean(axis=0)
        weights[:, is_exclusive] -= (weights[:, is_exclusive] @ shares / shares.sum())[:, None]
        is_known = is_known | is_exclusive

    def estimate_change(design: Design, values: Array) -> tuple[Array, Array]:
        row_weights = design.compute_weights(first)
        residuals = inflate_residuals(design.compute_residuals(values), design.leverages)
        return (row_weights.T @ values)[0], row_weights * residuals

    total, total_influence = estimate_change(overall, output)
    net, net_influence = estimate_change(within, output)
    shifts, shift_influences = estimate_change(within, columns)
    effects = (weights.T @ output)[:, 0]
    noise = inflate_residuals(full.compute_residuals(output), full.leverages)
    influences = shift_influences * effects + weights * noise * shifts
    rest_influence = net_influence - influences.sum(axis=1, keepdims=True)
    squares = np.square(np.hstack([influences, total_influence - net_influence, rest_influence]))

    is_estimated = np.r_[is_varying, True, True]
    parts, errors, freedom = np.zeros((3, len(is_estimated))) + np.array([[0], [np.inf], [1]])
    parts[is_estimated] = np.r_[shifts * effects, total - net, net - shifts @ effects]
    variances = squares.sum(axis=0)
    is_known = np.r_[is_known & (full.freedom > 0), True, full.freedom > 0]
    errors[is_estimated] = np.where(is_known, np.sqrt(variances), np.inf)
    errors[:-2][~indicators.any(axis=0)] = 0
    # Satterthwaite's approximation, for a variance that a few documents make up.
    freedom[is_estimated] = (2 * variances**2 / np.square(squares).sum(axis=0).clip(1e-300)).clip(1)
    return parts, errors, freedom
