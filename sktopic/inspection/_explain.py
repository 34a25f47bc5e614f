"""One prediction, taken apart by topic."""

import re
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from sktopic._adapter import (
    N_WORDS,
    UNSPACED,
    Documents,
    LinearHead,
    compute_zero_column_intercept,
    find_keywords,
    find_linear_head,
    predict,
)
from sktopic._sklearn import Interval, validate_params
from sktopic.inspection._contributions import compute_average, compute_contributions, select_scores
from sktopic.inspection._explanation import Explanation
from sktopic.inspection._mentions import Mentions, read_mentions
from sktopic.inspection._quotes import quote_mentions, select_first_mentions

# From 0 for a word that all topics use alike, to 1 for one that only some topics use.
_MIN_EXCLUSIVITY = 0.25
# With the vowel signs and accents that are no word characters.
_WORD = re.compile(r"\w[\w\u0300-\u036f\u0900-\u0963\u0971-\u0dff]*(?:['’]\w+)?")


@validate_params(
    {"n": N_WORDS, "target": [Interval(Integral, 0, None, closed="left"), None]},
    prefer_skip_nested_validation=True,
)
def explain(
    model: Any,
    document: Any,
    *,
    background: Any = None,
    label: Any = None,
    target: int | None = None,
    n: int = 5,
    names: Any = None,
    vocabulary: Any = None,
) -> Explanation:
    """Split one prediction into the average document's and one contribution for each topic.

    An aspect model's prediction is a sum over the document's clauses, which are listed. For word
    topics, a contribution is the topic's share above the average document's, times its weight above
    the average weight, so a document also gains by lacking a bad topic. The parts add up exactly.

    Parameters
    ----------
    model : estimator, Pipeline or search
        A fitted supervised topic model, or any topic model followed by linear steps.
    document : str, row of a data frame, or counts of shape (n_words,) or (1, n_words)
        One document, in the form that `model` was fitted on.
    background : texts or matrix of shape (n_documents, n_words), default=None
        The documents to average. None is the training documents, whose average is kept by
        every model but NVDM and scikit-learn's. Other columns beside the topics are measured from
        their mean in these documents, or with None from features of zero.
    label : label, default=None
        The class whose decision score to explain. None is the second of two classes, as in
        ``decision_function``, and otherwise the predicted one.
    target : int, default=None
        Of a model of several ratings, the position of the one to explain. None is the first.
    n : int, default=5
        The most words to list for each topic.
    names : sequence or mapping, default=None
        Names for the topics, by number, in place of the model's own or of their top words.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `model` does not know them.

    Returns
    -------
    Explanation
        Prints as a short sum: the document's topics or clauses, then one line for the rest.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic import MedLDARegressor
    >>> from sktopic.datasets import make_reviews
    >>> model = make_pipeline(CountVectorizer(), MedLDARegressor()).fit(*make_reviews(200))
    >>> explanation = explain(model, "A filthy shower, alas")
    >>> explanation.n_known_words, explanation.unknown_words
    (2, ['alas'])
    """
    mentions = read_mentions(model, _as_batch(model, document), names, vocabulary)
    documents, adapter = mentions.documents, mentions.adapter
    known_words = adapter.vocabulary
    if len(documents) != 1:
        raise ValueError(f"explain takes one document, but got {len(documents):,}.")
    if (head := find_linear_head(adapter, documents)) is None:
        raise TypeError(
            "explain needs a prediction that is linear in the topics: a supervised topic model, "
            "or a pipeline that ends in a linear model such as Ridge or LogisticRegression."
        )
    if (average := compute_average(adapter, background)) is None:
        raise ValueError(
            f"{type(adapter.estimator).__name__} does not keep its average document. Pass some "
            "typical documents as background=."
        )
    predictions = predict(documents).reshape(-1)
    scores = select_scores(head, predictions, label, target)
    (baseline,), (parts,), (is_present,) = compute_contributions(mentions, average, scores)
    part_names = [*mentions.names, *["general"] * adapter.has_aspects]
    is_from_empty = adapter.has_aspects and background is None
    baseline_name = "empty document" if is_from_empty else "average document"
    if adapter.route.siblings and adapter.route.is_stacked:
        reference = head._replace(intercept=_compute_intercept(documents, head, background))
        reference = select_scores(reference, predictions, label, target)
        offset = scores.intercept[0] - reference.intercept[0]
        baseline, parts = baseline - offset, np.r_[parts, offset]
        part_names.append("other columns")
        baseline_name += ", with the other features at zero" * (background is None)

    def pad_values(values: Any, filler: object) -> Any:
        return [*values, *[filler] * (len(parts) - len(values))]

    strongest = select_first_mentions(mentions.topic, mentions.salience)
    strongest = strongest[is_present[mentions.topic[strongest]]]
    passages = [quote.text for quote in quote_mentions(mentions, strongest)]
    quotes = dict(zip(mentions.topic[strongest].tolist(), passages, strict=False))
    keywords, shared = _rank_document_words(documents, is_present, average)
    known_count, unknown_words = _find_unknown_words(documents)
    return Explanation(
        prediction=predictions.tolist()[target or 0],
        score=float(scores.compute_scores(documents.coordinates)[0, 0]),
        label=None if scores.classes is None else scores.classes.tolist()[0],
        baseline=float(baseline),
        contributions=parts,
        present=np.array(pad_values(is_present, False)),
        shares=np.array(pad_values(documents.coordinates[0], np.nan)),
        baseline_shares=np.array(pad_values(average, np.nan)),
        names=part_names,
        words=pad_values([known_words[columns[:n]].tolist() for columns in keywords], []),
        shared_words=known_words[shared[:n]].tolist(),
        quotes=[quotes.get(topic, "") for topic in range(len(parts))],
        n_known_words=known_count,
        unknown_words=unknown_words,
        clauses=_tabulate_clauses(mentions, scores.coef[0]) if adapter.has_aspects else None,
        _coordinate_count=adapter.n_coordinates,
        _baseline_name=baseline_name,
    )


def _as_batch(model: Any, document: Any) -> Any:
    columns = list(getattr(model, "feature_names_in_", []))
    if hasattr(document, "iloc") and document.ndim == 1 and set(columns) & set(document.index):
        return document.to_frame().T.infer_objects()
    if isinstance(document, str | bytes):
        return [document]
    if sparse.issparse(document):
        return document.reshape(1, -1) if document.ndim == 1 else document
    if np.ndim(document) == 1 and np.asarray(document).dtype.kind in "fiub":
        return np.asarray(document)[None]
    return document


def _compute_intercept(documents: Documents, head: LinearHead, background: Any) -> np.ndarray:
    """Return the intercept of a stacked head that the document's other columns are set against."""
    if background is None:
        return compute_zero_column_intercept(documents, head)
    typical = find_linear_head(documents.adapter, Documents(documents.adapter, background))
    return (typical or head).intercept


def _rank_document_words(
    documents: Documents, is_present: np.ndarray, average: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the document's keywords of each topic, and its words that raise other topics."""
    adapter, columns, counts = documents.adapter, documents.counts.indices, documents.counts.data

    def rank_columns(weights: np.ndarray) -> np.ndarray:
        return columns[np.argsort(-weights * counts, kind="stable")[: np.count_nonzero(weights)]]

    weights = find_keywords(adapter).weights[:, columns].toarray()
    keywords = [rank_columns(own) for own in weights]
    if adapter.has_aspects:
        return keywords, columns[:0]
    is_raised = ~is_present & (documents.coordinates[0] > average)
    size = adapter.topic_sizes @ is_raised
    exclusivity = (is_raised @ adapter.claims[:, columns] - size) / max(1 - size, 1e-12)
    if (word_weights := getattr(adapter.estimator, "word_weights_", None)) is not None:
        # Word weighting all but silences "the", which may then sit in any one topic.
        exclusivity *= np.minimum(word_weights[columns] / (np.median(word_weights) or 1), 1)
    is_shared = (exclusivity >= _MIN_EXCLUSIVITY) & ~weights[is_present].any(axis=0)
    return keywords, rank_columns(exclusivity * is_shared)


def _find_unknown_words(documents: Documents) -> tuple[int, list[str]]:
    """Count the tokens that the model knows, alone or in a phrase, and list the distinct others."""
    token_count = int(np.ceil(documents.counts.data).sum(dtype=np.float64))
    if documents.adapter.has_aspects or (source := documents.source) is None:
        return token_count, []
    words = _WORD.findall(source.texts[0])
    sizes = np.diff(source.count_words([*words, ""]).indptr)[:-1].tolist()
    in_phrases = set(" ".join(documents.adapter.vocabulary[documents.counts.indices]).split())
    known_count, unknown = 0, []
    for word, size in zip(words, sizes, strict=True):
        if size or word.lower() in in_phrases:
            # A run of an unspaced script holds many tokens.
            known_count += size if re.match(f"[{UNSPACED}]", word) else 1
        elif len(word) > 1:
            unknown.append(word.lower())
    return known_count or token_count, list(dict.fromkeys(unknown))


def _tabulate_clauses(mentions: Mentions, weights: np.ndarray) -> dict[str, Any]:
    """Weight each clause's mentions by their aspects, and its remainder by the general term."""
    clauses, found = mentions.documents.analysis.clauses, mentions.documents.analysis.mentions
    owners = np.searchsorted(clauses.start, found.start, side="right") - 1
    parts = clauses.contribution * weights[-1]
    np.add.at(parts, owners, found.contribution * (weights[found.topic] - weights[-1]))
    names: list[list[str]] = [[] for _ in parts]
    for owner, name in zip(owners.tolist(), mentions.names[found.topic], strict=True):
        names[owner].append(name)
    (text,) = mentions.documents.features
    texts = [text[start:end] for start, end in zip(clauses.start, clauses.end, strict=True)]
    spans = {"start": clauses.start, "end": clauses.end}
    return spans | {"text": texts, "contribution": parts, "names": names}
