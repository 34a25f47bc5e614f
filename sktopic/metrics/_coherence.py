"""Whether a topic's top words occur in the same documents."""

from numbers import Integral
from typing import Any

from sktopic._adapter import RANK_BY, Documents, TopicModelAdapter, compute_coherence, rank_words
from sktopic._sklearn import Interval, StrOptions, validate_params


@validate_params(
    {
        "measure": [StrOptions({"npmi", "umass"})],
        "n": [Interval(Integral, 2, None, closed="left")],
        "rank_by": RANK_BY,
        "per_topic": ["boolean"],
    },
    prefer_skip_nested_validation=True,
)
def coherence(
    model: Any,
    X: Any,
    *,
    measure: str = "npmi",
    n: int = 10,
    rank_by: str = "probability",
    per_topic: bool = False,
) -> Any:
    """Measure how often each topic's top words share a document. Higher is better.

    Identical topics can each be coherent: report `topic_uniqueness` beside this.

    Parameters
    ----------
    model : estimator, Pipeline, search or array-like of shape (n_topics, n_words)
        A fitted topic model, or its topics.
    X : texts or matrix of shape (n_documents, n_words)
        The reference documents, in the form that `model` was fitted on.
    measure : {"npmi", "umass"}, default="npmi"
        What is averaged over pairs of top words, with P the share of documents:

        - "npmi": ``ln(P(a, b) / (P(a) P(b))) / -ln P(a, b)``, from -1 for words that never meet
          to 1 for words that are never apart; 0 if both are in every document.
        - "umass": ``ln((P(a, b) + 1e-12) / P(a))``, where a is the higher-ranked word;
          ``ln 1e-12`` if a is in no document.
    n : int, default=10
        The number of top words.
    rank_by : {"probability", "relevance", "frex"}, default="probability"
        How they are chosen; see `sktopic.inspection.top_words`.
    per_topic : bool, default=False
        Return each topic's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_topics,)
        Always finite.

    Examples
    --------
    >>> topics = [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]]
    >>> counts = [[1, 2, 0, 0], [0, 0, 1, 0], [0, 0, 0, 3]]
    >>> coherence(topics, counts, n=2, per_topic=True).round(2).tolist()
    [1.0, -1.0]
    """
    adapter = TopicModelAdapter(model)
    counts = Documents(adapter, X, allows_matrix=True).counts
    values = compute_coherence(rank_words(adapter, n, rank_by), counts, measure)
    return values if per_topic else float(values.mean())
