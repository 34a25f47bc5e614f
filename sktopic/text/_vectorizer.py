"""The estimator that turns texts into counts of words and phrases."""

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sktopic._base import Estimator, RowIndexMixin, TopicModel, fitting
from sktopic._dask import is_dask
from sktopic._sklearn import Interval, RealNotInt, StrOptions
from sktopic._threads import Threads
from sktopic.text import _dask
from sktopic.text._input import Block, as_strings, batches
from sktopic.text._lexicon import to_lines
from sktopic.text._matrix import Counts, joined_counts, joined_spans
from sktopic.text._selection import Limits, automatic_min_df, drop_rare_terms, extended
from sktopic.text._tally import EMPTY, Tally, Terms, tally_of
from sktopic.text._tokens import Tokens, terms_of, words_of
from sktopic.text._vocabulary import Rows, Spans, Vocabulary

Result = TypeVar("Result")
Documents = Iterable[str | None]

_FREQUENCY = [Interval(Integral, 1, None, closed="left"), Interval(RealNotInt, 0, 1, closed="both")]


class PhraseVectorizer(RowIndexMixin, TransformerMixin, Estimator, auto_wrap_output_keys=None):
    """Count the words and two-word phrases of texts, in any script.

    A faster ``CountVectorizer`` that needs no settings. It keeps "wasn't", accents and emoji
    whole, drops HTML, URLs and e-mail addresses, and reads Chinese, Japanese and Thai as
    overlapping pairs and triples of characters. Neighbouring words that recur ("check in") are
    features beside their words, and "not clean" is one in place of "clean". No phrase crosses
    punctuation or a line break.

    Parameters
    ----------
    min_df : "auto", int or float, default="auto"
        Leave out terms that are in fewer texts than this; a float is a share of the texts. "auto"
        grows with the corpus: 1 for under 40 texts, then 2, 3 at 10,000 and 10 at a million.
        A phrase always needs about twice as many as "auto".
    max_df : int or float, default=1.0
        Leave out terms that are in more texts than this; a float is a share of the texts.
    max_features : int, default=None
        Keep only this many terms, those that occur most often.
    stop_words : "english" or collection of str, default=None
        Words to leave out, with every phrase that holds one. Phrases may be listed too.
        scikit-learn's English list has "not" and "never", so do not use it to predict ratings.
    n_jobs : int, default=None
        The number of threads; -1 is one for each core. It does not change the result.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each word and phrase. `fit` orders them alphabetically, and `partial_fit`
        appends to them.

    Examples
    --------
    >>> vectorizer = PhraseVectorizer().fit(["Clean? Not clean. Wasn’t cheap 👎"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['clean', 'not', 'not clean', "wasn't", "wasn't cheap", '👎']
    >>> vectorizer.transform(["NOT very CLEAN, not at all"]).toarray()
    array([[0, 2, 1, 0, 0, 0]])
    """

    _parameter_constraints: dict[str, list[Any]] = {
        "min_df": [StrOptions({"auto"}), *_FREQUENCY],
        "max_df": _FREQUENCY,
        "max_features": [None, Interval(Integral, 1, None, closed="left")],
        "stop_words": [None, StrOptions({"english"}), list, tuple, set, frozenset],
        "n_jobs": TopicModel._parameter_constraints["n_jobs"],
    }

    def __init__(
        self,
        *,
        min_df: Literal["auto"] | float = "auto",
        max_df: float = 1.0,
        max_features: int | None = None,
        stop_words: Literal["english"] | Iterable[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.stop_words = stop_words
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Documents, y: object = None) -> Self:
        """Learn the vocabulary in one pass, holding only a batch of texts at a time.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
        """
        self._start_from(self._tally(X))
        return self

    @fitting
    def fit_transform(self, X: Documents, y: object = None) -> Counts:
        """Learn the vocabulary and count it, reading the texts only once.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : ignored
            Present for pipelines.

        Returns
        -------
        CSR matrix of shape (n_texts, n_features)
            As from `transform`.
        """
        if is_dask(X):
            return self.fit(X).transform(X)
        blocks: list[Tokens] = []
        with Threads(self.n_jobs) as threads:
            tally = tally_of(batches(X), threads, keep=blocks)
            self._start_from(tally)
            numbers = self._vocabulary.lexicon.find(to_lines(tally.words))
            del tally
            rows = threads.map(partial(self._vocabulary.count_tokens, numbers=numbers), blocks)
        del blocks
        return self._matrix(rows)

    @fitting
    def partial_fit(self, X: Documents, y: object = None) -> Self:
        """Append the new words and phrases of more texts to the vocabulary.

        Old columns keep their number and their counts. Evidence adds up over the calls, so a word
        that is rare in each batch joins once it reaches `min_df` in all of them together. After
        `fit`, which keeps no record of rare words, that evidence starts from nothing.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
        """
        self._seen = getattr(self, "_seen", EMPTY).plus(self._tally(X))
        known = getattr(self, "_vocabulary", None)
        self._vocabulary: Vocabulary = extended(known, self._seen, self._limits(self._seen.n_texts))
        return self

    def forget_rare_terms(self, min_df: int = 2) -> Self:
        """Drop the record that `partial_fit` keeps of rare terms, so that they are not saved.

        Parameters
        ----------
        min_df : int, default=2
            Terms in fewer texts so far are counted from zero again. The vocabulary is unchanged.

        Returns
        -------
        self
        """
        if hasattr(self, "_seen"):
            self._seen = drop_rare_terms(self._seen, min_df)
        return self

    def transform(self, X: Documents) -> Counts:
        """Count the vocabulary's words and phrases in each text.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.

        Returns
        -------
        CSR matrix of shape (n_texts, n_features)
            The counts, of the type that ``CountVectorizer`` returns. For a Dask collection, a
            lazy Dask array with one such block for each partition.
        """
        self._check_fitted()
        if is_dask(X):
            return _dask.transform(self, X)
        return self._matrix(self._map_blocks(self._vocabulary.count, X))

    def transform_with_spans(self, X: Documents) -> tuple[Counts, Spans]:
        """Count as `transform` does, and tell where in its text each counted term stands.

        Parameters
        ----------
        X : iterable of str or column
            The texts. Missing values are empty texts.

        Returns
        -------
        counts : CSR matrix of shape (n_texts, n_features)
            As from `transform`.
        spans : Spans
            The column, start and stop of each occurrence, as flat arrays.

        Examples
        --------
        >>> vectorizer, text = PhraseVectorizer().fit(["front desk"]), "The FRONT  desk!"
        >>> counts, spans = vectorizer.transform_with_spans([text])
        >>> [text[start:stop] for start, stop in zip(spans.start, spans.stop)]
        ['FRONT', 'FRONT  desk', 'desk']
        """
        self._check_fitted()
        located = self._map_blocks(self._vocabulary.locate, X)
        counts = self._matrix([rows for rows, _ in located])
        return counts, joined_spans([spans for _, spans in located])

    def inverse_transform(self, X: Any) -> list[np.ndarray]:
        """Return the words and phrases that each row of counts holds.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_texts, n_features)
            The counts.

        Returns
        -------
        list of ndarray
            The names of each row's non-zero columns.
        """
        names, present = self.get_feature_names_out(), sparse.csr_array(X) != 0
        if present.shape[1:] != names.shape:
            raise ValueError(f"X has shape {present.shape}, but there are {len(names)} features.")
        return np.split(names[present.indices], present.indptr[1:])[:-1]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the word or phrase of each column.

        Parameters
        ----------
        input_features : ignored
            Present for pipelines.

        Returns
        -------
        ndarray of shape (n_features,)
            Strings, as objects.
        """
        self._check_fitted()
        return np.fromiter(self.vocabulary_, object, len(self.vocabulary_))

    def build_analyzer(self) -> Callable[[str], list[str]]:
        """Return a function that lists a text's words and possible phrases, spelt as features.

        It does not depend on the fit. `transform` counts those that are in `vocabulary_`.

        Returns
        -------
        callable
            From a string to a list of strings.

        Examples
        --------
        >>> PhraseVectorizer().build_analyzer()("Lost  Luggage, again")
        ['lost', 'lost luggage', 'luggage', 'again']
        """
        return partial(_analyze, stop_words=self.get_stop_words())

    def get_stop_words(self) -> frozenset[str]:
        """Return the terms that are left out, spelt as features.

        Returns
        -------
        frozenset of str
            Empty without `stop_words`.
        """
        if self.stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            return ENGLISH_STOP_WORDS
        self._validate_params()
        entries = list(self.stop_words or ())
        if strays := [entry for entry in entries if not isinstance(entry, str)]:
            raise ValueError(f"stop_words must be strings, but one is {strays[0]!r}.")
        terms = set()
        for entry in entries:
            words, links = words_of(entry)
            if len(words) == 1 or (len(words) == 2 and links[1]):
                terms.add(terms_of(entry)[len(words) - 1])
        return frozenset(terms)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a whole pipeline can be set to return data frames.

        Parameters
        ----------
        transform : ignored
            Counts are always sparse.

        Returns
        -------
        self
        """
        return self

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each word and phrase."""
        self._check_fitted()
        return self._vocabulary.columns

    def _tally(self, X: Documents) -> Tally:
        if is_dask(X):
            return _dask.tally(X)
        with Threads(self.n_jobs) as threads:
            return tally_of(batches(X), threads)

    def _start_from(self, tally: Tally) -> None:
        self.__dict__.pop("_seen", None)
        self._vocabulary = extended(None, tally, self._limits(tally.n_texts))
        if not tally.words:
            raise ValueError("The vocabulary is empty: the texts hold no words.")
        if not len(self._vocabulary.keys):
            raise ValueError(
                "The vocabulary is empty: no term is left. Lower min_df, raise max_df or list "
                "fewer stop_words."
            )

    def _limits(self, n_texts: int) -> Limits:
        min_df = automatic_min_df(n_texts) if self.min_df == "auto" else self.min_df
        least, most = (
            limit if isinstance(limit, Integral) else limit * n_texts
            for limit in (min_df, self.max_df)
        )
        return Limits(least, most, self.max_features, self.get_stop_words())

    def _map_blocks(self, function: Callable[[Block], Result], X: Documents) -> list[Result]:
        results = []
        for batch in batches(X):
            if batch.is_small:
                results.append(function((batch.strings, batch.lengths)))
                continue
            with Threads(self.n_jobs) as threads:
                results += threads.map(function, batch.blocks(threads.size))
        return results

    def _matrix(self, blocks: list[Rows]) -> Counts:
        return joined_counts(blocks, len(self._vocabulary.keys))

    def _check_fitted(self) -> None:
        # check_is_fitted would take as long as counting a short text.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This PhraseVectorizer is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_vocabulary")

    def __getstate__(self) -> dict[str, Any]:
        """Save plain values only, and no hash table, whose layout may then change."""
        state = super().__getstate__()
        if "_vocabulary" in state:
            state["_vocabulary"] = (self._vocabulary.words, self._vocabulary.keys)
        if "_seen" in state:
            state["_seen"] = (self._seen.n_texts, self._seen.words, *self._seen.terms)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_vocabulary" in state:
            self._vocabulary = Vocabulary(*state["_vocabulary"])
        if "_seen" in state:
            n_texts, words, *terms = state["_seen"]
            self._seen = Tally(n_texts, words, Terms(*terms))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _analyze(text: str, stop_words: frozenset[str]) -> list[str]:
    return terms_of(as_strings([text])[0], stop_words)
