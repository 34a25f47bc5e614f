"""Which of the things that pass through a model are the documents' own texts."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sktopic._adapter._model import TopicModelAdapter, to_reiterable
from sktopic._adapter._route import Step
from sktopic._adapter._vocabulary import Reader
from sktopic._validation import check_counts
from sktopic.text import PhraseVectorizer

# Each step that has run, by its id, with what it put out.
Outputs = dict[int, tuple[Step, Any]]

_SAMPLED_DOCUMENT_COUNT = 50
_SAMPLED_WORD_COUNT = 20
# A stem or a lemma shares this many letters with the word as it was written.
_NGRAM_LENGTH = 3


class Source(NamedTuple):
    """The texts, and a reader whose steps lead from them, given in a `container`, to counts."""

    texts: list[str]
    reader: Reader
    container: Any

    def count_words(self, passages: list[str]) -> sparse.csr_array:
        """Return the vectorizer's counts of some passages, in its own columns."""
        X = self.container(passages)
        for step in self.reader.before:
            X = step.transform(X)
        return sparse.csr_array(self.reader.vectorizer.transform(X))


def count_vocabulary(texts: list[str], vocabulary: np.ndarray) -> sparse.csr_array:
    """Count the words of an aspect model, which has the tokenizer of `PhraseVectorizer`."""
    vectorizer = PhraseVectorizer(min_df=1).fit(vocabulary)
    columns = np.array([vectorizer.vocabulary_.get(word, -1) for word in vocabulary])
    return check_counts(sparse.csr_array(vectorizer.transform(texts))[:, columns] * (columns >= 0))


def find_source(
    adapter: TopicModelAdapter, X: Any, counts: sparse.csr_array, outputs: Outputs
) -> Source | None:
    """Return the earliest strings on the way to a vectorizer that hold the words it counted.

    So file names and keys are never taken for texts. Of several text columns, the longest is used.
    """
    steps = adapter.route.before
    if adapter.layout is not None and adapter.layout.readers:
        readers = adapter.layout.readers
    else:
        readers = [Reader(steps[:-1], steps[-1], np.arange(adapter.n_words))] if steps else []
    sources = [_find_reader_source(adapter, reader, X, counts, outputs) for reader in readers]
    return max(filter(None, sources), key=lambda s: sum(map(len, s.texts[:1000])), default=None)


def _find_reader_source(
    adapter: TopicModelAdapter, reader: Reader, X: Any, counts: sparse.csr_array, outputs: Outputs
) -> Source | None:
    steps = [*reader.before, reader.vectorizer]
    if any(getattr(step, "input", None) in ("file", "filename") for step in steps):
        return None
    for position, step in enumerate(steps):
        texts = _to_strings(X, step)
        is_aligned = texts is not None and len(texts) == counts.shape[0]
        if texts and is_aligned and _contains_counted_words(texts, adapter, reader, counts):
            return Source(
                texts, reader._replace(before=reader.before[position:]), _get_container_factory(X)
            )
        if step is not reader.vectorizer:
            X = outputs[id(step)][1] if id(step) in outputs else to_reiterable(step.transform(X))
    return None


def _to_strings(X: Any, step: Step) -> list[str] | None:
    """Return a column of texts as strings, a missing one as empty; None for anything else."""
    if sparse.issparse(X) or len(getattr(X, "shape", [0])) != 1:
        return None
    # pandas, polars and Arrow convert a whole column much faster than they iterate over it.
    convert = next((name for name in ("to_pylist", "tolist", "to_list") if hasattr(X, name)), None)
    items = getattr(X, convert)() if convert else list(X)
    kinds = set(map(type, items))
    if kinds <= {str}:
        return items
    if any(issubclass(kind, bytes) for kind in kinds) and hasattr(step, "decode"):
        return [step.decode(item) for item in items]
    if not any(issubclass(kind, str) for kind in kinds):
        return None
    return [str(item) if isinstance(item, str) else "" for item in items]


def _get_container_factory(X: Any) -> Any:
    """Return what makes a column like X, since a cleaning step may rely on its methods."""
    if isinstance(X, np.ndarray):
        return lambda texts: np.array(texts, dtype=str if X.dtype.kind == "U" else object)
    return type(X) if hasattr(X, "str") else list


def _contains_counted_words(
    texts: list[str], adapter: TopicModelAdapter, reader: Reader, counts: sparse.csr_array
) -> bool:
    if adapter.layout is None:
        return True
    is_read = np.zeros(adapter.n_words + 1, dtype=bool)
    is_read[reader.columns] = True
    found = []
    for row in np.flatnonzero(np.diff(counts.indptr))[:_SAMPLED_DOCUMENT_COUNT]:
        columns = counts.indices[counts.indptr[row] : counts.indptr[row + 1]]
        text = fold_text(texts[row])
        for word in adapter.layout.words[columns[is_read[columns]][-_SAMPLED_WORD_COUNT:]]:
            found.append(
                any(piece in text for piece in _list_character_ngrams(fold_text(str(word))))
            )
    return 2 * sum(found) >= len(found)


def _list_character_ngrams(word: str) -> list[str]:
    return [
        part[start : start + _NGRAM_LENGTH]
        for part in re.findall(r"[^\W_]+", word) or [word]
        for start in range(max(len(part) - _NGRAM_LENGTH, 0) + 1)
    ]


def fold_text(text: str) -> str:
    """Drop case and accents, as vectorizers may, but keep every character in its position."""
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


@cache
def _fold_character(character: str) -> str:
    # Decomposing a Hangul syllable would leave only its first consonant.
    if unicodedata.east_asian_width(character) == "W":
        return character
    return unicodedata.normalize("NFKD", character)[0].lower()[0]
