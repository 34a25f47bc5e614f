"""The word of each column: from the steps before a topic model, or as the user gives them."""

from collections.abc import Mapping, Set
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

from sktopic._adapter._route import Step, as_table, list_branches, unwrap_steps

# Above the threshold of any likely binarizer, and not a fixed point of a logarithm or a root.
_PROBE_COUNT = 5


class Reader(NamedTuple):
    """A vectorizer, the steps `before` it, and where each of its columns ends up (-1: nowhere)."""

    before: list[Step]
    vectorizer: Step
    columns: np.ndarray


class Layout(NamedTuple):
    """The words of some columns, and the vectorizers that count them."""

    words: np.ndarray
    readers: list[Reader]


def find_layout(steps: list[Step]) -> Layout | None:
    """Return the layout of what `steps` put out, or None if a column's word is not certain."""
    for position, step in enumerate(steps):
        before, after = steps[:position], steps[position + 1 :]
        if _is_vectorizer(step):
            words = np.asarray(step.get_feature_names_out(), dtype=object)
            layout = Layout(words, [Reader(before, step, np.arange(len(words)))])
        elif (joined := _join_branches(before, step)) is not None:
            layout = joined
        else:
            continue
        return (
            _trace_columns(layout, after, getattr(step, "sparse_output_", True))
            if after
            else layout
        )
    return _trace_column_names(steps)


def _is_vectorizer(step: Step) -> bool:
    """Whether a step names columns that it does not derive from other columns."""
    return (
        hasattr(step, "get_feature_names_out")
        and not hasattr(step, "n_features_in_")
        and not isinstance(step, FunctionTransformer)
        and not list_branches(step)
    )


def _join_branches(before: list[Step], step: Step) -> Layout | None:
    """Lay the branches of a step side by side, if the words of all are known."""
    rows = [unwrap_steps(branch)[0] for branch in list_branches(step)]
    layouts = [find_layout(before + row) for row in rows]
    words: list[str] = []
    readers = []
    for layout in layouts:
        if layout is None:
            return None
        for reader in layout.readers:
            columns = np.where(reader.columns < 0, -1, reader.columns + len(words))
            readers.append(reader._replace(columns=columns))
        words.extend(layout.words)
    return Layout(np.array(words, dtype=object), readers) if layouts else None


def _trace_columns(layout: Layout, steps: list[Step], is_sparse: bool) -> Layout | None:
    """Find out by experiment which word each column holds after steps that may drop or move them.

    Each probe holds the words whose number has one bit set, or those in which it is clear. A
    column that answers to just one probe of every such pair spells out the number of its word.
    """
    n_words = len(layout.words)
    bit_values = 1 << np.arange(max(n_words - 1, 1).bit_length())
    bits = (np.arange(n_words) & bit_values[:, None]) > 0
    probes: Any = _PROBE_COUNT * np.vstack([bits, ~bits])
    names = getattr(steps[0], "feature_names_in_", None)
    probes = sparse.csr_matrix(probes) if is_sparse and names is None else as_table(probes, names)
    for step in steps:
        probes = step.transform(probes)
    answers = (probes.toarray() if sparse.issparse(probes) else np.asarray(probes)) != 0
    is_set, is_clear = np.split(answers, 2)
    if (is_set == is_clear).any():
        return None
    sources = bit_values @ is_set
    targets = np.full(n_words + 1, -1)
    targets[sources] = np.arange(len(sources))
    readers = [reader._replace(columns=targets[reader.columns]) for reader in layout.readers]
    return Layout(layout.words[sources], readers)


def _trace_column_names(steps: list[Step]) -> Layout | None:
    """Follow the column names of a table, as far as every step passes them on."""
    words = None
    for step in steps:
        if words is None:
            words = getattr(step, "feature_names_in_", None)
        if words is not None:
            if not hasattr(step, "get_feature_names_out") or list_branches(step):
                return None
            words = step.get_feature_names_out(words)
    return None if words is None else Layout(words, [])


def check_vocabulary(vocabulary: Any, n_words: int) -> np.ndarray:
    """Return the word of each column from the user's ``vocabulary=``, or refuse to guess."""
    if hasattr(vocabulary, "get_feature_names_out"):
        vocabulary = vocabulary.get_feature_names_out()
    if isinstance(vocabulary, str | bytes | Set) or len(getattr(vocabulary, "shape", [0])) != 1:
        raise TypeError(
            "vocabulary must list the words in the order of the columns, or map words to columns "
            f"or columns to words; got {type(vocabulary).__name__}."
        )
    if hasattr(vocabulary, "items"):
        words = _from_pairs(list(vocabulary.items()), isinstance(vocabulary, Mapping))
    else:
        words = list(vocabulary)
    if len(words) != n_words:
        raise ValueError(f"vocabulary has {len(words):,} words, but the topics have {n_words:,}.")
    return as_words(words)


def as_words(words: Any) -> np.ndarray:
    if set(map(type, words)) != {str}:
        words = [word.decode() if isinstance(word, bytes) else str(word) for word in words]
    return np.array(words, dtype=object)


def _from_pairs(pairs: list[tuple[Any, Any]], is_mapping: bool) -> list[Any]:
    """Order the words of a mapping, or of a pandas Series, by whichever side numbers them."""
    keys, values = [key for key, _ in pairs], [value for _, value in pairs]
    if _are_column_indices(values):
        return [keys[i] for i in np.argsort(values)]
    if _are_column_indices(keys):
        if not is_mapping and keys != sorted(keys):
            raise ValueError(
                "vocabulary is a Series whose index and order disagree. Pass .sort_index() if "
                "the index numbers the columns, or else .tolist()."
            )
        return [values[i] for i in np.argsort(keys)]
    if is_mapping or not all(isinstance(value, str) for value in values):
        raise ValueError(
            f"vocabulary must pair each word with one of the columns 0 to {len(pairs) - 1:,}."
        )
    return values


def _are_column_indices(items: list[Any]) -> bool:
    are_numbers = all(isinstance(item, Integral) for item in items)
    return are_numbers and sorted(items) == list(range(len(items)))
