"""How many documents raise each topic, by group and by period."""

from typing import Any

from sktopic._sklearn import StrOptions, validate_params
from sktopic.inspection._changes import mark_changes
from sktopic.inspection._columns import read_groups
from sktopic.inspection._counts import count_mentions
from sktopic.inspection._effects import CONFIDENCE
from sktopic.inspection._layout import flatten_arrays
from sktopic.inspection._mentions import read_mentions
from sktopic.inspection._periods import PERIODS, read_periods


@validate_params(
    {"period": [StrOptions(set(PERIODS)), None], "confidence": CONFIDENCE},
    prefer_skip_nested_validation=True,
)
def topic_prevalence(
    model: Any,
    X: Any,
    *,
    by: Any = None,
    time: Any = None,
    period: str | None = None,
    confidence: float = 0.95,
    names: Any = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Count the documents that raise each topic, by group and by period.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted topic model.
    X : texts or matrix of shape (n_documents, n_words)
        Any documents, the training documents included.
    by : array-like of shape (n_documents,), default=None
        Their groups. Documents without one are left out.
    time : array-like of shape (n_documents,), default=None
        Their dates, as dates, datetimes or ISO strings, or else whole numbers such as years.
        Documents without one are left out.
    period : {"day", "week", "month", "quarter", "year"}, default=None
        The length of a period. None is the shortest that gives at most 30 periods.
    confidence : float, default=0.95
        The coverage of each interval, which is Wilson's.
    names, vocabulary
        As in `topic_effects`.

    Returns
    -------
    dict of columns
        A row for each topic, or for each aspect's complaints and one for its praise, and within
        that for each group and period that has documents:

        - ``topic``, ``name`` and ``polarity``, as in `find_mentions`; ``group`` under `by`.
        - ``period`` under `time`: "2024", "2024-Q1", "2024-01" or "2024-01-29", a week being
          named by its Monday.
        - ``prevalence``, ``low``, ``high``: the fraction of the ``n_documents`` that raise it.
        - ``text_length`` under `time`: the mean length of those documents apart from these
          mentions, in clauses for an aspect model and otherwise in distinct known words.
        - ``change`` under `by` or `time`: what `topic_changes` finds in this row, or "".

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> counts = [[9, 0], [0, 9], [9, 0], [9, 0]]
    >>> dates = ["2024-01-31", "2024-03-01", "2024-04-01", "2024-05-17"]
    >>> table = topic_prevalence(NMF(2).fit(counts), counts, time=dates, period="quarter")
    >>> table["period"][:2].tolist(), sorted(table["prevalence"].tolist())
    (['2024-Q1', '2024-Q2'], [0.0, 0.5, 0.5, 1.0])
    """
    mentions = read_mentions(model, X, names, vocabulary)
    row_count = len(mentions.documents)
    groups, periods = read_groups(by, row_count), read_periods(time, period, row_count)
    cells = count_mentions(mentions, groups.codes, periods.codes)
    low, high = cells.compute_intervals(confidence)
    columns = {"prevalence": cells.prevalence, "low": low, "high": high, "n_documents": cells.sizes}
    labels = {} if by is None else {"group": groups.labels[cells.groups]}
    if time is not None:
        labels["period"] = periods.labels[cells.periods]
        columns["text_length"] = cells.other_lengths / cells.sizes
    table = flatten_arrays([mentions.variable_labels, labels], columns)
    return table | {"change": mark_changes(table, confidence)} if labels else table
