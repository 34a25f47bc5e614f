"""The estimator that holds a vectoriser, a topic model and the user's names."""

import copy
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils import Tags, TransformerTags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sktopic._base import Estimator, RowIndexMixin, fitting
from sktopic._guided.names import create_topic_names, find_topics_without_seeds
from sktopic._guided.seeds import check_seeds, find_seed_columns
from sktopic._guided.vocabulary import extend_vectorizer, get_effective_min_df
from sktopic._sklearn import HasMethods
from sktopic._topic_names import check_names, resolve_merge, resolve_renaming
from sktopic.text import PhraseVectorizer
from sktopic.text._input import as_list

Texts = Iterable[str | None]


def _has_estimator_method(name: str) -> Callable[["GuidedTopics"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


def _delegate_attribute(name: str) -> property:
    return property(
        lambda self: getattr(self._get_estimator(), name), doc=f"The estimator's ``{name}``."
    )


class GuidedTopics(RowIndexMixin, MetaEstimatorMixin, TransformerMixin, Estimator):
    """A topic model of texts that takes your categories, and keeps its topics and their names.

    Parameters
    ----------
    estimator : estimator of the LDA family
        Its methods and weights are offered here, for texts in place of counts.
    seed_words : dict, default=None
        For each category's name, a list of words and phrases, in which ``*`` matches the rest of a
        word. A category gets one topic or, with ratings or two classes, a negative and a positive
        one. Its seeds belong to those topics alone, which also learn the words that go with them.
        The other topics find what is not listed.
    vectorizer : PhraseVectorizer or CountVectorizer, default=None
        None is a `PhraseVectorizer` with the estimator's `n_jobs`.

    Attributes
    ----------
    topic_names_ : list of str
        Each topic's name, which all tables, plots and reports use. No two are the same.
    topic_seeds_ : list
        Each topic's key of `seed_words`, or None.
    missing_seeds_ : dict
        The seeds that are not in the vocabulary, for the categories that have any such.
    drift_ : dict of columns
        A row for each ``topic`` and its ``name``: the share it has ``kept`` of the
        ten top words that it had when it was named, whether it has ``drifted`` (kept under half),
        and the words ``gained`` and ``lost``.
    uncovered_ : dict of columns
        After `update`, a row for each subject of its texts that no topic covered: the ``words``,
        the ``n_documents`` that raise it, their ``prevalence``, and as ``examples`` the positions
        of three.
    vectorizer_ : object
        The fitted vectoriser.
    estimator_ : object
        The fitted topic model, after any merges.

    Examples
    --------
    >>> from sktopic import DPPMedLDARegressor
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(1000, random_state=0)
    >>> seeds = {"noise": ["loud", "pumps"], "food": ["breakfast", "coffee"]}
    >>> model = GuidedTopics(DPPMedLDARegressor(12, random_state=0), seed_words=seeds)
    >>> model.fit(texts, stars).rename({1: "bad food"}).topic_names_[:2]
    ['noise (negative)', 'bad food']
    """

    _parameter_constraints: dict[str, list[Any]] = {
        "estimator": [HasMethods(["extend_vocabulary", "merge_topics", "partial_fit"])],
        "seed_words": [None, Mapping],
        "vectorizer": [None, HasMethods(["build_analyzer", "get_feature_names_out"])],
    }

    components_ = _delegate_attribute("components_")
    coef_ = _delegate_attribute("coef_")
    intercept_ = _delegate_attribute("intercept_")
    classes_ = _delegate_attribute("classes_")
    topic_prevalence_ = _delegate_attribute("topic_prevalence_")

    def __init__(
        self,
        estimator: Any,
        *,
        seed_words: Mapping[Any, Collection[str]] | None = None,
        vectorizer: Any = None,
    ) -> None:
        self.estimator = estimator
        self.seed_words = seed_words
        self.vectorizer = vectorizer

    @fitting
    def fit(
        self, X: Texts, y: Any = None, sample_weight: Any = None, X_unlabeled: Texts | None = None
    ) -> Self:
        """Learn the vocabulary and the topics afresh, without earlier names and merges.

        Parameters
        ----------
        X : iterable of str or column
            The texts.
        y : array-like, default=None
            Their ratings or labels, if the estimator takes any.
        sample_weight : array-like of shape (n_texts,), default=None
            How many times each text counts in the topics.
        X_unlabeled : iterable of str or column, default=None
            More texts, without targets, for a regressor or classifier.

        Returns
        -------
        self
        """
        seeds, learner = check_seeds(self.seed_words), clone(self.estimator)
        if learner.seed_words is not None:
            raise ValueError("Give seed_words to GuidedTopics, and not to its estimator.")
        vectorizer = PhraseVectorizer(n_jobs=learner.n_jobs)
        vectorizer = vectorizer if self.vectorizer is None else clone(self.vectorizer)
        if X_unlabeled is None:
            counts, more = vectorizer.fit_transform(_check_texts(X, vectorizer)), {}
        else:
            X, X_unlabeled = as_list(X), as_list(X_unlabeled)
            counts = vectorizer.fit(X + X_unlabeled).transform(X)
            more = {"X_unlabeled": vectorizer.transform(X_unlabeled)}
        columns, self.missing_seeds_ = find_seed_columns(seeds, vectorizer)
        if self.missing_seeds_:
            warnings.warn(
                f"These seed words are not in the vocabulary: {self.missing_seeds_}. The texts "
                "lack them or have them too rarely, or the vectorizer leaves them out.",
                stacklevel=3,
            )
        learner.set_params(seed_words=columns or None)
        learner.fit(counts, y, sample_weight=sample_weight, **more)

        # The learner keeps all its topics, and `estimator_` has one for each group of them.
        self.vectorizer_, self._learner, self._seeds = vectorizer, learner, seeds
        self._set_groups([[topic] for topic in range(len(learner.components_))])
        self.topic_names_ = check_names(create_topic_names(learner, vectorizer, self.topic_seeds_))
        # The names that the user chose, which a merge prefers.
        self._is_named = [category is not None for category in self.topic_seeds_]
        self._named_words = self._get_top_words()
        self.__dict__.pop("uncovered_", None)
        if topics := find_topics_without_seeds(learner, vectorizer, self._named_words):
            warnings.warn(
                f"The topics {[self.topic_names_[topic] for topic in topics]} have none of their "
                "seeds among their top words, so their names may mislead. Give seeds that "
                "more texts use.",
                stacklevel=3,
            )
        return self

    @fitting
    def update(
        self, X: Texts, y: Any = None, sample_weight: Any = None, X_unlabeled: Texts | None = None
    ) -> Self:
        """Learn from further texts and their new words, keeping the topics' indices and names.

        The earlier texts are not needed, and must not be given again. See `drift_` and
        `uncovered_` for what was new. The parameters are those of `fit`.

        Returns
        -------
        self
        """
        from sktopic._guided.changes import build_uncovered_table

        check_is_fitted(self)
        X, unlabeled = as_list(X), [] if X_unlabeled is None else as_list(X_unlabeled)
        if not X:
            raise ValueError("X has no texts to learn from.")
        old, n_earlier = self._learner, self._learner.n_samples_seen_
        min_df = get_effective_min_df(self.vectorizer_, n_earlier)
        self.vectorizer_ = extend_vectorizer(self.vectorizer_, X + unlabeled, n_earlier)
        counts, words = self._vectorize_texts(X), self.vectorizer_.get_feature_names_out()
        more = {"X_unlabeled": self.vectorizer_.transform(unlabeled)} if unlabeled else {}
        columns, self.missing_seeds_ = find_seed_columns(self._seeds, self.vectorizer_)
        self._learner = old.extend_vocabulary(len(words)).set_params(seed_words=columns or None)
        self._learner.partial_fit(counts, y, sample_weight=sample_weight, **more)
        self._set_groups(self._groups)
        counts = sparse.vstack([counts, *more.values()])
        self.uncovered_ = build_uncovered_table(old, counts, words, min_df)
        return self

    @property
    def drift_(self) -> dict[str, Any]:
        """How far each topic's top words have moved since it was named."""
        from sktopic._guided.changes import build_drift_table

        check_is_fitted(self)
        return build_drift_table(self.topic_names_, self._named_words, self._get_top_words())

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Give topics new names.

        Parameters
        ----------
        names : dict
            From a topic's number or present name to its new name.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        given = resolve_renaming(names, self.topic_names_)
        self.topic_names_ = check_names([given.get(*old) for old in enumerate(self.topic_names_)])
        self._is_named = [was or topic in given for topic, was in enumerate(self._is_named)]
        self._reset_drift(given)
        return self

    @fitting
    def merge(self, topics: Iterable[int | str], name: str | None = None) -> Self:
        """Join topics into one, which takes the lowest of their indices. Later topics move up.

        The weights of all topics are fitted anew, so that predictions change as little as they
        can. They change most if the topics pull in opposite directions.

        Parameters
        ----------
        topics : list of int or str
            The indices or names of two or more topics.
        name : str, default=None
            None takes the first of their names that came from `rename` or `seed_words`, or else
            the first of all.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        indices = resolve_merge(topics, self.topic_names_)
        indices.sort(key=lambda topic: not self._is_named[topic])
        kept = [k for k in range(len(self._groups)) if k not in indices or k == min(indices)]
        sources = [indices if topic in indices else [topic] for topic in kept]
        self._set_groups([[k for topic in own for k in self._groups[topic]] for own in sources])
        self.topic_names_ = [self.topic_names_[first] for first, *_ in sources]
        self._is_named = [self._is_named[first] for first, *_ in sources]
        self._named_words = [self._named_words[topic] for topic in kept]
        self._reset_drift([min(indices)])
        return self if name is None else self.rename({min(indices): name})

    def transform(self, X: Texts) -> Any:
        """Return each text's topic proportions, of shape (n_texts, n_topics)."""
        return self._get_estimator().transform(self._vectorize_texts(X))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the model's word distribution for each row of topic proportions."""
        return self._get_estimator().inverse_transform(X)

    def weight_counts(self, X: Texts) -> Any:
        """Return the texts' counts as inference sees them."""
        return self._get_estimator().weight_counts(self._vectorize_texts(X))

    @available_if(_has_estimator_method("predict"))
    def predict(self, X: Texts) -> Any:
        """Return each text's rating or label."""
        return self._get_estimator().predict(self._vectorize_texts(X))

    @available_if(_has_estimator_method("predict_proba"))
    def predict_proba(self, X: Texts) -> Any:
        """Return each text's probability of each class."""
        return self._get_estimator().predict_proba(self._vectorize_texts(X))

    @available_if(_has_estimator_method("decision_function"))
    def decision_function(self, X: Texts) -> Any:
        """Return ``transform(X) @ coef_.T + intercept_``."""
        return self._get_estimator().decision_function(self._vectorize_texts(X))

    def score(self, X: Texts, y: Any = None, sample_weight: Any = None) -> float:
        """Return the estimator's score: R², accuracy, or held-out log-likelihood per word."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._get_estimator().score(self._vectorize_texts(X), y, **weights)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the topics' names, which are those of `transform`'s columns."""
        check_is_fitted(self)
        return np.array(self.topic_names_, dtype=object)

    def _set_groups(self, groups: list[list[int]]) -> None:
        is_merged = len(groups) < len(self._learner.components_)
        self._groups = groups
        self.estimator_ = self._learner.merge_topics(groups) if is_merged else self._learner
        categories = [*self._seeds, None]
        self.topic_seeds_ = [categories[number] for number in self.estimator_.topic_seeds_]

    def _vectorize_texts(self, X: Texts) -> Any:
        return self.vectorizer_.transform(_check_texts(X, self.vectorizer_))

    def _get_top_words(self) -> list[list[str]]:
        from sktopic.inspection import top_words

        return top_words(self)

    def _reset_drift(self, topics: Collection[int]) -> None:
        """Measure the drift of these topics from now on."""
        pairs = enumerate(zip(self._named_words, self._get_top_words(), strict=True))
        self._named_words = [now if topic in topics else then for topic, (then, now) in pairs]

    def _get_estimator(self) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.estimator_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = copy.deepcopy(get_tags(self.estimator))
        tags.input_tags = get_tags(PhraseVectorizer()).input_tags
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags


def _check_texts(X: Texts, vectorizer: Any) -> Texts:
    """``CountVectorizer`` would fail on a missing text, and read a table as its column names."""
    return X if isinstance(vectorizer, PhraseVectorizer) else as_list(X)
